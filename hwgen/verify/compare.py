"""Compares a trace with the golden model: every layer, on every tick, and every result."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hwgen import golden
from hwgen.continuous import windows
from hwgen.design import Design
from hwgen.geometry import Shape
from hwgen.network import Codes, Result
from hwgen.ports import unpack_result
from hwgen.raster import Raster
from hwgen.verify.probe import Trace


@dataclass(frozen=True)
class Mismatch:
    """The first difference in one image."""

    image: int
    tick: int
    layer: str
    detail: str
    back_to_back: bool = False

    def __str__(self) -> str:
        return f"image {self.image}, tick {self.tick}, layer {self.layer}: {self.detail}"


def compare(design: Design, codes: Codes, trace: Trace) -> list[Mismatch]:
    """One mismatch for each image of `codes` that differs. Ticks count from 1."""
    codes, owners = windows(design.network, codes)
    comparison = Comparison(design, trace, owners)
    for number, tick in enumerate(golden.run(design.network, codes), start=1):
        comparison.check(number, tick)
    return comparison.mismatches


class Comparison:
    """Takes the golden model's ticks one by one, so that one run of it can serve several traces.

    `owners` has the frame of each result that is due.
    """

    def __init__(self, design: Design, trace: Trace, owners: golden.Indices) -> None:
        self._design, self._trace, self._awaited = design, trace, _awaited_beats(design)
        self._found: dict[int, Mismatch] = {}
        self._owners: list[int] = owners.tolist()
        self._lasts = [own != after for own, after in pairwise([*self._owners, None])]
        if len(trace.words) > len(owners):
            self._note(-1, 0, "decision", "the core gave a result for no image")

    @property
    def mismatches(self) -> list[Mismatch]:
        return [self._found[image] for image in sorted(self._found)]

    def check(self, number: int, tick: golden.Tick) -> None:
        design, words = self._design, self._trace.words
        answered = int(np.searchsorted(tick.images, len(words)))
        for image in tick.images[answered:].tolist():
            self._note(image, 0, "decision", "the core gave no result")
        if not answered:
            return
        taps = zip(design.taps.items(), design.network.shapes, tick.spikes, strict=True)
        for (layer, raster), shape, spikes in taps:
            expected = np.moveaxis(spikes, -1, 0)[:answered].reshape(-1, *raster.shape)
            seen = np.zeros((answered, raster.beats, raster.beat_bytes), np.uint8)
            arrived = np.zeros(answered, np.intp)
            by_image = self._trace.beats[layer]
            for n, image in enumerate(tick.images[:answered].tolist()):
                beats = by_image[image][(number - 1) * raster.beats :][: raster.beats]
                seen[n, : len(beats)], arrived[n] = beats, len(beats)
                if len(beats) < (self._awaited[layer] if image in tick.decided else raster.beats):
                    detail = f"only {len(beats)} of the tick's {raster.beats} beats came"
                    self._note(image, number, layer, detail)
            for n, detail in wrong_spikes(raster, expected, seen, arrived, shape):
                self._note(int(tick.images[n]), number, layer, detail)
        for image, result in tick.decided.items():
            if image < len(words) and (detail := _wrong_result(result, words[image])):
                self._note(image, number, "decision", detail)
            elif image < len(words) and self._trace.lasts[image] != self._lasts[image]:
                self._note(image, number, "decision", "the result's tlast is wrong")

    def _note(self, image: int, tick: int, layer: str, detail: str) -> None:
        frame = self._owners[image]
        self._found.setdefault(frame, Mismatch(frame, tick, layer, detail))


def _awaited_beats(design: Design) -> dict[str, int]:
    """The beats of the deciding tick that must have come.

    The decision waits only for what it depends on, and a window may drop a map's last rows and
    columns. So each layer owes its beats up to the last neuron that the next one reads. The
    shared NPU finishes each layer.
    """
    if design.shared:
        return {layer: raster.beats for layer, raster in design.taps.items()}
    *hidden, (output, classes) = design.taps.items()
    awaited, row, column = {output: classes.beats}, 0, 0
    for (layer, raster), stage in zip(reversed(hidden), reversed(design.stages), strict=True):
        window = stage.layer.window
        row = min(window.rows.last_input(row), raster.shape.height - 1)
        column = min(window.columns.last_input(column), raster.shape.width - 1)
        awaited[layer] = row * raster.row_beats + (raster.offset + column) // raster.pixels + 1
    return awaited


def wrong_spikes(
    raster: Raster,
    expected: NDArray[np.int8],
    seen: NDArray[np.uint8],
    arrived: NDArray[np.intp],
    shape: Shape,
) -> Iterator[tuple[int, str]]:
    """For each image with a wrong spike in its `arrived` beats, the first such one of `shape`."""
    actual = raster.unpack(seen.reshape(-1, seen.shape[-1]))
    rows, columns = np.indices(raster.shape[:2])
    beat = rows * raster.row_beats + (raster.offset + columns) // raster.pixels
    wrong = (actual != expected) & (beat < arrived[:, None, None])[..., None]
    for n in np.flatnonzero(wrong.any(axis=(1, 2, 3))).tolist():
        neuron = int(wrong[n].argmax())
        row, column, channel = np.unravel_index(neuron, shape)
        place = f" (row {row}, column {column}, channel {channel})" if shape.height > 1 else ""
        yield (
            n,
            f"neuron {neuron}{place} gave {actual[n].flat[neuron]}, "
            f"and the golden model {expected[n].flat[neuron]}",
        )


def _wrong_result(expected: Result, word: int) -> str:
    result, malformed = unpack_result(word)
    if malformed:
        return "the core flagged a good frame as malformed"
    return "" if result == expected else f"the core gave {result}, and the golden model {expected}"
