"""Makes spiking networks from a float graph, plainly or by tuning, and checks each."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hwgen.coding import CODE_BITS, CODE_MAX, Coding
from hwgen.conversion import search
from hwgen.conversion.options import Options
from hwgen.conversion.parts import TUNING_IMAGES, Parts
from hwgen.conversion.quantise import Headroom, Quantised, quantise
from hwgen.conversion.risk import (
    Yardstick,
    credit_by_labels,
    make_yardstick,
    sharpness,
    unit_values,
)
from hwgen.conversion.settle import settle
from hwgen.conversion.statistics import Statistics, measure
from hwgen.evaluate import evaluate
from hwgen.graph import FloatGraph, logits
from hwgen.network import MAX_TICKS, Activity, Network
from hwgen.preprocess import encode
from hwgen.recipe import Tuning

_STATISTICS_IMAGES = 1000
_HEADROOMS = (
    Headroom(99.0, level=False, select=1),
    Headroom(99.0, level=True, select=1),
    Headroom(95.0, level=False, select=1),
    Headroom(99.9, level=False, select=1),
    Headroom(95.0, level=True, select=2),
)
# Of the allowance, the part that narrower weights and rates may spend.
_FOR_WIDTHS = 0.2
_MOST_TICKS = 256
_PATIENCE = 1, 1.5, 2, 3
_DELTAS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64)
_TUNING_PERCENTILE = 97.0
_TUNING_TICKS = 4, 8
_MOST_EPOCHS = 40


@dataclass(frozen=True, eq=False)
class Candidate:
    """`accuracy` is on the check images, and `bound` is on the drop that the search expects.

    A `tuned` one keeps the `quantised` layers of the plain one that it follows.
    """

    network: Network
    accuracy: float
    bound: float
    quantised: Quantised
    headroom: Headroom
    bits: Mapping[str, int]
    tuned: bool = False

    @property
    def activity(self) -> Activity:
        assert self.network.activity
        return self.network.activity

    @property
    def cost(self) -> float:
        return search.cost_of(self.activity)


@dataclass(frozen=True, eq=False)
class Converter:
    """`graph` takes 0 to 1, and its logits are centred."""

    name: str
    class_names: tuple[str, ...]
    graph: FloatGraph
    parts: Parts
    options: Options

    def plain(self, allowance: float) -> Candidate:
        options, statistics, close = self.options, self._statistics, self._yardstick.close
        coding = Coding(options.coding, signed=False, seed=options.seed)
        coding = search.with_rate_bits(coding, CODE_BITS)
        most = options.max_ticks or _MOST_TICKS
        pilot = search.choose_headroom(
            statistics, coding, self._headrooms, self._yardstick, allowance, most
        )
        coding, bits = search.choose_widths(
            statistics, coding, pilot.headroom, close, allowance * _FOR_WIDTHS, options.weight_bits
        )
        quantised = quantise(statistics, pilot.headroom, bits)
        quantised = settle(quantised, coding, self._yardstick.images, pilot.horizon)
        network = Network(
            name=self.name,
            input_shape=self.graph.input_shape,
            contrast=None,
            coding=coding,
            layers=quantised.layers,
            select=pilot.headroom.select,
            delta=1,
            max_ticks=1,
            class_names=self.class_names,
        )
        sets = [(encode(self._yardstick.images, None), self._yardstick.credit)]
        network, bound = search.choose_stop(network, sets, *self._grid(pilot.ticks), allowance)
        return Candidate(*self._checked(network), bound, quantised, pilot.headroom, bits)

    def tuned(self, plain: Candidate) -> Callable[[float], Candidate]:
        """Tunes once, for any allowance. Labels judge it, as it may beat the float model."""
        from hwgen.training.converted import Teacher
        from hwgen.training.examples import Examples

        taught, held, options = self.parts.taught, self.parts.search, self.options
        assert taught
        headroom = replace(plain.headroom, percentile=_TUNING_PERCENTILE)
        layers = quantise(self._statistics, headroom, search.widest(self._statistics)).layers
        ticks = int(np.clip(round(plain.activity.ticks), *_TUNING_TICKS))
        ticks = min(ticks, options.max_ticks or ticks)
        epochs = options.tune_epochs or min(
            math.ceil(2 * TUNING_IMAGES / len(taught)), _MOST_EPOCHS
        )
        batch = min(64, len(taught))
        tuning = Tuning(epochs=epochs, learning_rate=0.002, batch=batch, ticks=ticks, patience=1)

        teacher = Teacher(self.graph, self._sharpness, options.seed)
        examples = Examples(held.codes, held.labels)
        network = replace(plain.network, layers=layers, delta=2, max_ticks=2 * ticks)
        lessons = Examples(taught.codes, taught.labels)
        network = teacher.tune(network, plain.bits, tuning, lessons, examples)

        sets = []
        for codes in held.codes, teacher.distorted(examples).codes:
            right = logits(self.graph, codes / np.float32(CODE_MAX)).argmax(axis=1) == held.labels
            sets.append((codes, credit_by_labels(right, held.labels, len(self.class_names))))

        def within(allowance: float) -> Candidate:
            stopping, bound = search.choose_stop(network, sets, *self._grid(2 * ticks), allowance)
            checked = self._checked(stopping)
            return Candidate(*checked, bound, plain.quantised, headroom, plain.bits, tuned=True)

        return within

    @cached_property
    def _statistics(self) -> Statistics:
        return measure(self.graph, unit_values(self.parts.search.images[:_STATISTICS_IMAGES]))

    @cached_property
    def _yardstick(self) -> Yardstick:
        parts = self.parts
        return make_yardstick(self.graph, parts.search.images, parts.runs, self._sharpness)

    @cached_property
    def _sharpness(self) -> float:
        check = self.parts.check
        return sharpness(check.logits, check.accuracy(check.logits) / 100)

    @property
    def _headrooms(self) -> list[Headroom]:
        if select := self.options.select or (1 if self.options.coding != "spikesel" else None):
            return [replace(headroom, select=select) for headroom in _HEADROOMS]
        return list(_HEADROOMS)

    def _grid(self, ticks: int) -> tuple[list[int], list[int]]:
        """The values of `delta` and `max_ticks` to try, if `ticks` would suit every image."""
        delta, limit = self.options.delta, self.options.max_ticks
        deltas = [delta] if delta else [d for d in _DELTAS if d <= max(3, ticks / 6)]
        ticks = max(ticks, 2 * deltas[-1])
        limits = [limit] if limit else sorted({min(round(ticks * n), MAX_TICKS) for n in _PATIENCE})
        return deltas, limits

    def _checked(self, network: Network) -> tuple[Network, float]:
        found = evaluate(network, self.parts.check.codes, self.parts.check.labels)
        return replace(network, activity=found.activity), found.accuracy
