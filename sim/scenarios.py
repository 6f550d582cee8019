"""Hypothesis draws a design, with the generators of tests/random_designs.py, and what it meets."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import hypothesis
import numpy as np
from episodes import Episode, extreme_frames, malformed_frames
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from random_designs import (
    has_hard_pools,
    random_binning,
    random_codes,
    random_network,
    random_plan,
    random_shared_plan,
    with_borders,
)
from tempers import TEMPERS, ablaze, enlivened, mirrored

from hwgen.design import Design
from hwgen.errors import HwgenError
from hwgen.golden_events import ticks_of
from hwgen.shared.plan import UNITS

# Hypothesis mixes numbers from the source of loaded modules into its draws, but none below 100.
DIGIT = 100
# Of the input's height, width and channels.
LARGEST = (3, 3, 3), (8, 12, 3), (8, 12, 3), (8, 12, 3), (12, 12, 2), (3, 36, 2), (3, 3, 19)
# The fewest and the most hidden layers. The first is never a pool.
DEPTHS = (0, 1), (1, 3), (2, 3), (2, 4)
TRIES_FOR_POOLS = 10


class Scenario(NamedTuple):
    design: Design
    episodes: list[Episode]


class Draws:
    """Stands in for numpy's generator. Single values are Hypothesis's, so that they shrink."""

    def __init__(self, draw):
        self._draw = draw
        self.arrays = np.random.default_rng(self.integers(DIGIT**3))

    def integers(self, low, high=None, size=None):
        if size is not None:
            return self.arrays.integers(low, high, size)
        low, count = (0, int(low)) if high is None else (low, int(high - low))
        if count <= DIGIT:
            return low + self._draw(st.sampled_from(range(count)))
        return low + (self.integers(-(-count // DIGIT)) * DIGIT + self.integers(DIGIT)) % count

    def random(self, size=None):
        """It shrinks towards 1, since what happens below a chance is the less simple case."""
        return self.arrays.random(size) if size else 1 - (self.integers(20) + 0.5) / 20

    def choice(self, values, size=None):
        return self.arrays.choice(values, size) if size else values[self.integers(len(values))]


@st.composite
def scenarios(draw):
    rng = Draws(draw)
    shared = rng.random() < 0.4
    try:
        network = _network(rng, hard_pools=shared and rng.random() < 0.25)
        plan = random_shared_plan(rng, network, UNITS) if shared else random_plan(rng, network)
    except HwgenError:
        # The shared NPU refuses some runs of pools.
        hypothesis.reject()
    design = Design(network, plan)
    return Scenario(design, _episodes(rng, design))


def _network(rng, hard_pools):
    events = rng.random() < 0.3
    *sides, channels = rng.choice(LARGEST)
    largest = *sides, min(channels, 2) if events else channels
    for _ in range(TRIES_FOR_POOLS):
        network = random_network(rng, largest=largest, depths=rng.choice(DEPTHS))
        if not hard_pools or has_hard_pools(network):
            break
    network = replace(network, max_ticks=network.max_ticks + rng.choice([0, 2, 2]))
    if network.input_shape.size < 12 and rng.random() < 0.3:
        # Counts of ticks on either side of a power of two.
        network = replace(network, max_ticks=rng.choice([15, 16, 17]), delta=rng.choice([7, 8, 18]))
    if events:
        binning = random_binning(rng, network.input_shape, continuous=rng.random() < 0.4)
        network = replace(network, coding=binning)
    if rng.random() < 0.05:
        return ablaze(network)
    if rng.random() > 0.05:
        codes = random_codes(network, 6, rng.integers(DIGIT))
        network = enlivened(rng.arrays, network, codes, rng.choice(TEMPERS))
    return with_borders(rng, network) if rng.random() < 0.35 else network


def _episodes(rng, design):
    """Without pauses, which gives the latency, and with all troubles. Each follows a reset."""
    network, latency = design.network, int(design.estimate.latency_cycles)
    first, second, third, *more = _frames(rng, network)
    full, empty, lowest = extreme_frames(network)
    troubled = [second, rng.choice([empty, lowest]), third]
    if not network.binning:
        wrong = rng.choice(malformed_frames(first.tobytes(), design.input_bytes))
        troubled.insert(rng.integers(len(troubled)), wrong)

    def interrupted(**settings):
        cut, length = 1 + rng.integers(latency), rng.choice([1, 1, 1, 2, 5])
        return Episode([third, full], cut=cut, reset_cycles=length, **settings)

    def pauses(chance, longest):
        lengths = rng.arrays.choice([1, 1, 1, 1, 2, 2, 3, longest], 61)
        return tuple((lengths * (rng.arrays.random(61) < chance)).tolist())

    own = network if design.boots_from_flash else None
    stalls = (rng.integers(4), rng.integers(20), 0, rng.choice([1, 2 * latency]))
    return [
        interrupted(load=own),
        Episode([first, full, *more], load=own, apart=rng.random() < 0.5),
        interrupted(stalls=(latency,)),
        Episode(
            troubled,
            load=mirrored(network) if design.reloadable else None,
            gaps=pauses(rng.choice([0, 0.05, 0.3]), longest=30),
            stalls=tuple(rng.arrays.permutation(stalls).tolist()),
        ),
    ]


def _frames(rng, network):
    frames = random_codes(network, 5, rng.integers(DIGIT**2))
    if not (network.binning and network.binning.continuous):
        return frames
    # A continuous core runs every tick of a recording.
    return [own[ticks_of(network.binning, own) <= network.max_ticks + 1] for own in frames]


def _explore(seed, visit, *phases):
    """Hypothesis starts with its simplest example, so the second is the seed's own."""
    settings = hypothesis.settings(
        max_examples=2,
        phases=[Phase.generate, *phases],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    hypothesis.seed(seed)(settings(hypothesis.given(scenarios())(visit)))()


def scenario_of(seed):
    seen = []
    _explore(seed, lambda scenario: seen.append(scenario))
    return seen[-1]


def smallest_failure(seed, check):
    """The simplest scenario that Hypothesis finds, from the seed's, for which `check` raises."""
    failed = []

    def visit(scenario):
        try:
            check(scenario)
        except Exception:
            failed.append(scenario)
            raise

    with suppress(Exception):
        _explore(seed, visit, Phase.shrink)
    return failed[-1]
