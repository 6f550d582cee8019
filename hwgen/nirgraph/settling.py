"""Settles what is left open on labelled recordings: the rules, when to stop, and the widths.

A setting's *merit* is its accuracy in percent, less a price on the time that it takes to decide.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from hwgen.beats import Recordings
from hwgen.binning import Binning
from hwgen.conversion.quantise import MOST_BITS
from hwgen.conversion.recordings import DELTAS, length_us, tick_limit
from hwgen.evaluate import classify
from hwgen.layers import Conv
from hwgen.network import Network
from hwgen.nirgraph.folding import SpikingGraph
from hwgen.nirgraph.integers import exact_step, in_integers
from hwgen.nirgraph.rules import Rules, under
from hwgen.progress import step
from hwgen.trials import Trial, run_trials

# The points of accuracy that it costs to wait for the end of a recording.
_PRICE_OF_WAITING = 2
# What all narrowing together may cost: a share of the recordings, and a factor on the ticks.
_MOST_LOST, _MOST_SLOWER = 0.003, 1.05
_LEAST_BITS = 2
_REACHES = (32, 16, 8, 4, 2)
_RULE_RECORDINGS = 400


@dataclass(frozen=True)
class Choice:
    """`bits` is by layer. For `reach` see `in_integers`."""

    rules: Rules
    delta: int
    max_ticks: int
    bits: Mapping[str, int]
    reach: int | None = None


@dataclass(frozen=True, eq=False)
class Builder:
    name: str
    graph: SpikingGraph
    binning: Binning
    class_names: tuple[str, ...]

    def layers(self, choice: Choice) -> tuple[Conv, ...]:
        return tuple(
            in_integers(layer, choice.bits[layer.name], choice.reach, choice.max_ticks)
            for layer in under(choice.rules, self.graph)
        )

    def network(self, choice: Choice) -> Network:
        binning, layers = replace(self.binning, tick_us=choice.rules.tick_us), self.layers(choice)
        stop = choice.delta, choice.max_ticks
        return Network(
            self.name, self.graph.input_shape, None, binning, layers, 1, *stop, self.class_names
        )

    def widest(self, bits: int | None) -> dict[str, int]:
        return {layer.name: bits or MOST_BITS for layer in self.graph.layers}


@dataclass(frozen=True, eq=False)
class Search:
    """A `delta`, `max_ticks` or `weight_bits` of None is open."""

    builder: Builder
    recordings: Recordings
    labels: NDArray[np.int64]
    delta: int | None
    max_ticks: int | None
    weight_bits: int | None

    def settle(self, candidates: Sequence[Rules]) -> Choice:
        """The more usual `candidates` come first."""
        rules = self._rules(candidates) if len(candidates) > 1 else candidates[0]
        choice = self._stopping(rules, len(self.labels))[0]
        with step("narrowing"):
            return self._narrowed(choice)

    @cached_property
    def length_us(self) -> float:
        return length_us(self.builder.binning, self.recordings)

    def _merit(self, accuracy: float, ticks: float, rules: Rules) -> float:
        return accuracy - _PRICE_OF_WAITING * ticks * rules.tick_us / self.length_us

    def _stopping(self, rules: Rules, count: int) -> tuple[Choice, Trial]:
        """The best `delta` under these rules, on the first `count` recordings."""
        limit = self.max_ticks or tick_limit(self.length_us, rules.tick_us)
        choice = Choice(rules, 1, limit, self.builder.widest(self.weight_bits))
        deltas = [self.delta] if self.delta else [delta for delta in DELTAS if delta <= limit]
        given = self.builder.network(choice), self.recordings[:count], self.labels[:count]
        trials = run_trials(*given, deltas, [limit], title="settling")
        best = max(trials, key=lambda own: self._merit(own.accuracy, own.activity.ticks, rules))
        return replace(choice, delta=best.delta), best

    def _rules(self, candidates: Sequence[Rules]) -> Rules:
        """The most usual rules that no others clearly beat.

        All are tried at the usual tick, the best at each tick, and all again if another tick wins.
        """
        count, usual = min(len(self.labels), _RULE_RECORDINGS), candidates[0].tick_us
        found: dict[Rules, Trial] = {}

        def merit(rules: Rules) -> float:
            return self._merit(found[rules].accuracy, found[rules].activity.ticks, rules)

        def holds_up(rules: Rules, best: Rules) -> bool:
            """Within a standard error, if they erred on different recordings, and on one more."""
            errors = (200 - found[rules].accuracy - found[best].accuracy) * count / 100
            return merit(best) - merit(rules) <= 100 * math.sqrt(max(errors, 0) + 1) / count

        def winner(tried: Iterable[Rules]) -> Rules:
            for rules in tried:
                found[rules] = found.get(rules) or self._stopping(rules, count)[1]
            best = max(found, key=merit)
            return next(rules for rules in candidates if rules in found and holds_up(rules, best))

        first = winner(rules for rules in candidates if rules.tick_us == usual)
        tick_us = winner(r for r in candidates if replace(r, tick_us=usual) == first).tick_us
        return winner(rules for rules in candidates if rules.tick_us == tick_us)

    def _narrowed(self, choice: Choice) -> Choice:
        """Narrow all layers' weights together, then the clamps, then each layer, largest first."""
        right, ticks = self._outcome(choice)

        def harmless(tried: Choice) -> bool:
            """A recording that turns right earns nothing, or the search would collect luck."""
            now_right, now_ticks = self._outcome(tried)
            lost = float(np.mean(right & ~now_right))
            return lost <= _MOST_LOST and now_ticks <= ticks * _MOST_SLOWER

        def last_harmless(best: Choice, steps: Iterable[Choice]) -> Choice:
            return [best, *takewhile(harmless, steps)][-1]

        def with_fewer_bits(best: Choice, names: list[str]) -> Choice:
            widths = range(best.bits[names[0]] - 1, _LEAST_BITS - 1, -1)
            fewer = ({**best.bits, **dict.fromkeys(names, bits)} for bits in widths)
            return last_harmless(best, (replace(best, bits=bits) for bits in fewer))

        layers = sorted(under(choice.rules, self.builder.graph), key=lambda own: -own.weights.size)
        # Too few recordings cannot show so small a loss.
        enough = len(self.labels) * _MOST_LOST >= 1
        rounded = [layer.name for layer in layers if not exact_step(layer, MOST_BITS)]
        rounded = rounded if enough and not self.weight_bits else []
        if rounded:
            choice = with_fewer_bits(choice, rounded)
        tighter = [replace(choice, reach=reach) for reach in _REACHES[: None if enough else 2]]
        clamps = [[own.clamp for own in self.builder.layers(c)] for c in (choice, tighter[-1])]
        if clamps[0] != clamps[1]:
            choice = last_harmless(choice, tighter)
        for name in rounded:
            choice = with_fewer_bits(choice, [name])
        return choice

    def _outcome(self, choice: Choice) -> tuple[NDArray[np.bool_], float]:
        """Which recordings come out right, and the mean of their ticks."""
        results = classify(self.builder.network(choice), self.recordings).results
        return self.labels == [own.label for own in results], fmean(own.ticks for own in results)
