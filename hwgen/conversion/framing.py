"""How a model's frames of event counts were made: as the user says, or as the model scores best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwgen.beats import HALF_RANGE_US, Beats
from hwgen.binning import Binning
from hwgen.conversion.options import FrameOptions
from hwgen.conversion.recordings import length_us
from hwgen.conversion.scaling import Scaling, Score, beats_chance, given_scaling, leaders
from hwgen.data import Split
from hwgen.errors import HwgenError
from hwgen.geometry import Shape
from hwgen.golden_events import count_ticks, spike_keys
from hwgen.graph import FloatGraph, Floats, logits
from hwgen.nirgraph import POLARITIES
from hwgen.options import DEFAULT_TICK_US

ASK = "give --frame-us, --mean, --std and --polarity as in its training"
# The usual choice comes first.
_FRAMES_US = (100_000, 50_000, 10_000)
_TICKS_US = (DEFAULT_TICK_US, 500, 250, 100, 50)
# Spikes need this many ticks in a recording to carry a rate.
_LEAST_TICKS = 64
_SCORED_FRAMES = 8


@dataclass(frozen=True)
class Framing:
    """With no `frame_us`, a recording is one frame.

    A `binning` whose tick is above 1 counts a pixel once a tick, as the core does.
    """

    binning: Binning
    shape: Shape
    frame_us: int | None

    def frames(self, beats: Beats, most: int) -> Floats:
        """Up to `most`, evenly spread. As in tonic, an incomplete last frame is left out."""
        tick_us, size = self.binning.tick_us, self.shape.size
        keys = spike_keys(self.binning, self.shape, beats, HALF_RANGE_US)
        tick, index = np.divmod(np.unique(keys) if tick_us > 1 else keys, size)
        length = count_ticks(self.binning, beats) * tick_us
        frame, count = (time // (self.frame_us or length) for time in (tick * tick_us, length))
        taken = np.arange(most) * count // most if count > most else range(max(int(count), 1))
        counts = [np.bincount(index[frame == n], minlength=size) for n in taken]
        return np.array(counts, np.float32).reshape(-1, *self.shape)

    def logits(self, graphs: Sequence[FloatGraph], sample: Split, most: int) -> Floats:
        """By graph, recording and class: the mean over the recording's frames."""
        frames = (self.frames(beats, most) for beats in sample.images)
        return np.stack([[logits(g, own).mean(axis=0) for g in graphs] for own in frames], axis=1)

    def scores(self, graph: FloatGraph, scalings: list[Scaling], sample: Split) -> list[Score]:
        values = self.logits([s.folded_into(graph) for s in scalings], sample, _SCORED_FRAMES)
        return [Score.of(*own, sample.labels) for own in zip(scalings, values, strict=True)]


def settle_frames(
    graph: FloatGraph, binning: Binning, sample: Split, options: FrameOptions
) -> tuple[Framing, Scaling, int]:
    """The most usual frames, scaling and tick that no others clearly beat."""
    length = length_us(binning, sample.images, 50)
    usual: list[int | None] = [None, *(us for us in _FRAMES_US if 2 * us <= length)]
    found: dict[Score, Framing] = {}
    for frame_us in [options.frame_us] if options.frame_us else usual:
        framing = Framing(replace(binning, tick_us=1), graph.input_shape, frame_us)
        scalings = _scalings(framing, sample, options)
        found |= dict.fromkeys(framing.scores(graph, scalings, sample), framing)
    best = next(filter(leaders(list(found)).__contains__, found))
    if not beats_chance(best, sample.labels):
        raise HwgenError(
            f"on frames of event counts the float model gets at best {best.accuracy:.1f} % of "
            f"{len(sample.labels):,} recordings, which is not clearly above chance; check "
            f"--classes and --sensor, give more of each class, or {ASK}"
        )

    def holds_up(tick_us: int) -> bool:
        merging = replace(found[best], binning=replace(binning, tick_us=tick_us))
        (merged,) = merging.scores(graph, [best.scaling], sample)
        return merged in leaders([best, merged])

    short = (us for us in _TICKS_US if us * _LEAST_TICKS <= length)
    tick_us = options.tick_us or next(filter(holds_up, short), _TICKS_US[-1])
    return found[best], best.scaling, int(tick_us)


def _scalings(framing: Framing, sample: Split, options: FrameOptions) -> list[Scaling]:
    """Their 0 and 1 are counts, and `bgr` puts ON first."""
    channels = framing.shape.channels
    if options.mean is None and options.std is None:
        frames = (framing.frames(beats, _SCORED_FRAMES) for beats in sample.images)
        means, squares, tops = np.transpose([(f.mean(), np.mean(f * f), f.max()) for f in frames])
        if not tops.any():
            raise HwgenError("no event of the recordings lies within the frames; change --crop")
        mean, std = float(means.mean()), float(np.sqrt(squares.mean() - means.mean() ** 2))
        pairs = (0.0, 1.0), (0.0, float(tops.max())), (round(mean, 4), round(std, 4) or 1.0)
        scalings = [Scaling("", mean=(mean,), std=(std,)) for mean, std in pairs]
    else:
        given = given_scaling((0, 1), options.mean, options.std, channels)
        assert given
        scalings = [given]
    orders = [options.polarity] if options.polarity else POLARITIES[:channels]
    return [replace(s, bgr=order != POLARITIES[0]) for s in scalings for order in orders]
