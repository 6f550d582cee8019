"""The golden model: what a network computes, in integers. The gateware must match it bit for bit.

Arrays are indexed by image, row, column and channel. A batch has state for every image, and gives
spikes for the `images` that still run. An event network's images are recordings.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hwgen import golden_loops as loops
from hwgen.binning import Binning
from hwgen.coding import Coding
from hwgen.geometry import Shape
from hwgen.golden_events import spike_keys
from hwgen.golden_loops import Indices as Indices
from hwgen.golden_loops import Integers as Integers
from hwgen.golden_loops import Spikes as Spikes
from hwgen.golden_tables import lay_out
from hwgen.layers import Layer
from hwgen.network import MAX_TICKS, Codes, Network, Result

T = TypeVar("T", bound=np.generic)

_MOST_KEPT_DRAWS = 2**20
_CACHE_LINE = 64


@dataclass(frozen=True)
class Tick:
    """One tick of the images that were still undecided when it began."""

    images: Indices
    spikes: list[Spikes]  # the input's, then each layer's, by row, column, channel and image
    decided: dict[int, Result]


class Verdict(NamedTuple):
    """Terminate Delta after one tick. `label` is the result if the run stops there."""

    label: Indices
    by_delta: NDArray[np.bool_]
    stops: NDArray[np.bool_]


def run(network: Network, codes: Codes) -> Iterator[Tick]:
    """Run a batch of images, indexed by image, row, column and channel, until all are decided."""
    model = Model(network.coding, network.layers, network.input_shape)
    batch, images = Batch(model, codes), np.arange(len(codes))
    while True:
        spikes = batch.step(images)
        label, by_delta, stops = decide(
            *batch.outputs(images), batch.ticks, network.delta, network.max_ticks
        )
        ended = zip(*(values[stops].tolist() for values in (images, label, by_delta)), strict=True)
        decided = {image: Result(answer, batch.ticks, lead) for image, answer, lead in ended}
        yield Tick(images, [array.transpose(1, 2, 3, 0) for array in spikes], decided)
        if stops.all():
            return
        images = images[~stops]


def decide(
    counts: Integers,
    potentials: Integers,
    tick: int | Indices,
    delta: int | Indices,
    max_ticks: int | Indices,
) -> Verdict:
    """Classes lie along the last axis. The settings broadcast against the other axes."""
    ranked = np.sort(counts)
    top, second = ranked[..., -1], ranked[..., -2]
    # `argmax` takes the first of equals, so a tie in count and potential goes to the lower index.
    label = np.where(counts == top[..., None], potentials, -(2**31)).argmax(axis=-1)
    by_delta = top - second >= delta
    return Verdict(label, by_delta, by_delta | (tick >= max_ticks))


class Model:
    """A stack of layers, ready to run. It holds no state, so batches and threads can share it."""

    def __init__(self, coding: Coding | Binning, layers: Sequence[Layer], source: Shape) -> None:
        self._coding = coding
        self.tables, self.start = lay_out(coding, layers, source)
        self.shapes = list(accumulate(layers, lambda at, layer: layer.output(at), initial=source))
        self.neurons = sum(shape.size for shape in self.shapes)

    def maps(self, flat: NDArray[T]) -> list[NDArray[T]]:
        """Split a last axis of all neurons into each layer's map, the input's first."""
        parts = np.split(flat, self.tables.layers["first"], axis=-1)
        return [
            part.reshape(*flat.shape[:-1], *shape)
            for part, shape in zip(parts, self.shapes, strict=True)
        ]

    def inputs(self, codes: Codes, ticks: int = MAX_TICKS) -> loops.Inputs:
        """A copy, since a strided or read-only array would make Numba compile the loops again."""
        shape, none = self.shapes[0], np.empty(0, np.intp)
        if isinstance(self._coding, Coding):
            # The loops check no index, so codes of another size must not get there.
            rows = codes.astype(np.uint8, order="C").reshape(len(codes), shape.size)
            return loops.Inputs(rows, none, none.reshape(0, 2))
        keys = [none, *(spike_keys(self._coding, shape, beats, ticks) for beats in codes)]
        ends = np.cumsum([len(own) for own in keys])
        spans = np.column_stack([ends[:-1], ends[1:]])
        return loops.Inputs(np.empty((len(codes), 0), np.uint8), np.concatenate(keys), spans)

    def scratch(self) -> loops.Scratch:
        layers, inputs = self.tables.layers, len(self.start.phases)
        sums = np.zeros(
            max(layers["rows"] * layers["pitch"]) + _CACHE_LINE, self.tables.rules.dtype
        )
        return loops.Scratch(
            # No vector of sums should straddle two cache lines.
            sums[-sums.ctypes.data % _CACHE_LINE // sums.itemsize :],
            events=np.empty(max(layers["sources"]) + loops.SPARE_EVENTS, np.uint32),
            lines=np.empty(max(layers["depth"]), np.intp),
            gains=np.empty(inputs, np.int32),
            pixels=np.empty(inputs // loops.COLOURS, np.int8),
            totals=np.zeros(self.neurons, np.int32),
        )

    def draws(self) -> Iterator[tuple[Integers, int]]:
        """For each tick: how each input's phase jumps if it fires, and the LFSR's next state."""
        state = self.tables.generator.seed
        while True:
            phases, jumps = np.empty((2, len(self.start.phases)), np.int32)
            state = loops.draw(self.tables.generator, state, phases, jumps)
            yield jumps, state


class Batch:
    """The state of some images in a stack of layers, with no rule for when to stop."""

    def __init__(self, model: Model, codes: Codes) -> None:
        self.ticks, self._model, self._inputs = 0, model, model.inputs(codes)
        self._scratch, self._draws = model.scratch(), model.draws()
        self._states = loops.State._make(np.tile(part, (len(codes), 1)) for part in model.start)

    def step(self, images: Indices) -> list[Spikes]:
        """One tick's spikes, the input's first. An image that is left out must stay out."""
        spikes = np.empty((len(images), self._model.neurons), np.int8)
        given = self._model.tables, self._scratch, self._inputs, self.ticks
        loops.step(*given, next(self._draws)[0], images, self._states, spikes)
        self.ticks += 1
        return self._model.maps(spikes)

    def outputs(self, images: Indices) -> tuple[Integers, Integers]:
        """The last layer's spike counts and potentials."""
        return self._states.counts[images].astype(np.int32), self._states.outputs[images]


class Classifier:
    """Gives the results of `run` much faster, as it keeps no tick's spikes."""

    def __init__(self, network: Network) -> None:
        self.model = Model(network.coding, network.layers, network.input_shape)
        self._limits = network.delta, network.max_ticks
        kept = min(network.max_ticks, max(1, _MOST_KEPT_DRAWS // network.input_shape.size))
        jumps, states = zip(*islice(self.model.draws(), kept), strict=True)
        self._draws = np.stack(jumps), states[-1]
        # Equal results share one object, as a small image takes little more memory than that.
        self._result = cache(Result)

    def __call__(self, codes: Codes) -> tuple[list[Result], Integers]:
        """Each image's result, and the spikes of each neuron over all images."""
        model, room = self.model, self.model.scratch()
        state = loops.State._make(map(np.copy, model.start))
        spikes, spare = np.empty(model.neurons, np.int8), np.empty((2, len(state.phases)), np.int32)
        ticks, size = np.empty(len(codes), np.intp), (len(codes), len(state.counts))
        potentials, counts = np.empty(size, np.int32), np.zeros(size, np.int16)
        inputs = model.inputs(codes, ticks=self._limits[1])
        given = model.tables, room, inputs, *self._draws, *self._limits, model.start
        loops.finish(*given, state, spikes, spare, ticks, potentials, counts)
        label, by_delta, _ = decide(counts.astype(np.int32), potentials, ticks, *self._limits)
        results = map(self._result, label.tolist(), ticks.tolist(), by_delta.tolist())
        return list(results), room.totals
