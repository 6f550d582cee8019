"""The golden model's spike generator against the paper's statistics, and its LFSR."""

from dataclasses import replace
from itertools import islice
from math import isqrt

import numpy as np
import pytest
from random_designs import random_codes

import hwgen
from bench import generator
from bench.generator import COLOUR_IMAGE, DEFAULT
from hwgen import golden_loops
from hwgen.coding import Coding
from hwgen.evaluate import classify
from hwgen.golden_tables import generator_of
from hwgen.options import CODINGS

CODES = np.arange(128)
PLACES = np.arange(31)


@pytest.mark.parametrize("name", CODINGS)
@pytest.mark.parametrize(("fmin", "fmax"), [(0, 1), (0.1, 0.6)])
def test_rates_follow_equation_4_within_their_rounding(name, fmin, fmax):
    coding = Coding(name, True, fmin, fmax)
    errors = generator.measured_rates(coding) - generator.equation_4(coding, CODES)
    # Four bits read the code 7 as 0, and 120 as 127. Then the gain is rounded to a 64th.
    rounding = 7 / 127 * (fmax - fmin) + 1 / 128
    chance = 0.025 if coding.fires_once else 0.005
    assert np.abs(errors).max() < rounding + chance
    assert abs(errors.mean()) < 0.003


def test_with_all_bits_only_the_clamp_departs_from_equation_4():
    coding = replace(DEFAULT, rate_bits=7, phase_bits=12)
    errors = generator.measured_rates(coding) - generator.equation_4(coding, CODES)
    assert np.abs(errors[:100]).max() < 0.004
    # At a spike a tick, a kick can delay a spike but cannot add one.
    assert -0.01 < errors[-1] < -0.005


@pytest.mark.parametrize("name", ["jitter", "spikesel"])
@pytest.mark.parametrize("sdev", [0.1, 0.3])
@pytest.mark.parametrize(("code", "period"), [(8, 64 / 4), (24, 64 / 13)])
def test_intervals_spread_by_sdev_and_by_whole_ticks(name, sdev, code, period):
    found = generator.intervals(Coding(name, True, sdev=sdev), code)
    # 16 quantiles have 0.961 of the normal's deviation. Each end of an interval is rounded up to a
    # tick, which adds a variance of 1/12.
    expected = np.sqrt((0.961 * sdev * period) ** 2 + 2 / 12)
    assert found.mean() == pytest.approx(period, rel=0.01)
    assert found.std() == pytest.approx(expected, rel=0.03)


def test_a_first_spike_falls_evenly_within_its_period():
    # Eq. 5. The code 8 has a period of 16 ticks.
    spikes = generator.spike_trains(Coding("firstspike", True), [8] * 32000, 40)
    assert (spikes.sum(axis=0) == 1).all()
    assert spikes[:16].mean(axis=1) == pytest.approx(1 / 16, rel=0.1)
    assert not spikes[16:].any()


def after_one_draw(lfsr, state):
    """The bits of the state that the golden model's own loop leaves."""
    return golden_loops.draw(lfsr, state, *np.empty((2, 1), np.int32)) >> PLACES & 1


def has_the_full_period(lfsr):
    """If a linear step M is not I, and M^p = I for the prime p = 2^31 - 1, its order is p.

    A polynomial over GF(2) needs 31 degrees for a root of that order. So M's is primitive, and
    every state but 0 lies on one cycle.
    """
    assert np.all((2**31 - 1) % np.arange(2, isqrt(2**31) + 1))
    step = np.array([after_one_draw(lfsr, 1 << place) for place in range(31)])
    for state in np.random.default_rng(0).integers(2**31, size=50).tolist():
        assert np.array_equal(after_one_draw(lfsr, state), (state >> PLACES & 1) @ step % 2)
    power = identity = np.eye(31, dtype=int)
    for _ in range(31):
        power = power @ power @ step % 2
    return np.array_equal(power, identity) and not np.array_equal(step, identity)


@pytest.mark.parametrize("phase_bits", range(2, 17))
def test_the_lfsr_has_the_full_period(phase_bits):
    assert has_the_full_period(generator_of(replace(DEFAULT, phase_bits=phase_bits)))


@pytest.mark.parametrize("lags", [(31, 17), (31, 19)])
def test_the_proof_fails_for_a_wrong_tap(lags):
    assert not has_the_full_period(generator_of(DEFAULT)._replace(lags=lags))


def test_any_two_nearby_draws_are_independent():
    """Each random bit is a linear form of the first state, and independent forms are unrelated."""
    lfsr = generator_of(DEFAULT)._replace(jumps=np.arange(16, dtype=np.int32))
    phases, kicks = np.empty((2, 31, 7000), np.int32)
    for place in range(31):
        golden_loops.draw(lfsr, 1 << place, phases[place], kicks[place])
    bits = (phases | kicks << DEFAULT.phase_bits)[..., None] >> np.arange(DEFAULT.draw_bits) & 1
    first, *later = np.tensordot(2**PLACES, bits, 1).tolist()

    def independent(forms):
        basis = []
        for form in forms:
            for known in basis:
                form = min(form, form ^ known)
            basis.append(form)
        return all(basis)

    related = [n for n, forms in enumerate(later, 1) if not independent(first + forms)]
    assert related[0] == 6526


@pytest.mark.parametrize("ticks", [1, 8])
def test_neighbours_fire_independently(ticks):
    codes, distances = [64] * COLOUR_IMAGE.size, range(1, 481)
    trains = (generator.spike_trains(replace(DEFAULT, seed=n), codes, ticks) for n in range(10))
    found = np.array([generator.correlations(spikes, distances) for spikes in trains])
    # One tick of independent inputs would give this deviation, and more ticks a lower one.
    chance = 1 / np.sqrt(len(codes) - np.array(distances))
    assert np.sqrt(np.mean((found / chance) ** 2)) < 1.1
    assert np.abs(found / chance).max() < 5
    assert np.abs(found.mean(axis=0) / chance).max() < 4.5 / np.sqrt(len(found))


def test_a_repeat_shows_as_correlation_at_its_distance():
    spikes = np.tile(generator.spike_trains(DEFAULT, [64] * 200, 8), 2)
    found = generator.correlations(spikes, range(199, 202))
    assert found == pytest.approx([0, 1, 0], abs=0.2)


def documented_source(coding):
    """The random numbers of docs/semantics.md, a bit at a time."""

    def sequence():
        bits = coding.first_bits
        while True:
            yield bits[-31]
            bits.append(bits[-31] ^ bits[-18])

    bits = sequence()

    def draw(shape):
        size = *shape[1:], coding.draw_bits
        return np.fromiter(bits, int, np.prod(size)).reshape(size) @ 2 ** np.arange(size[-1])

    return draw


@pytest.mark.parametrize("name", CODINGS)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"signed": False, "fmin": 0.1, "fmax": 0.3, "sdev": 0.5, "phase_bits": 16, "seed": 7},
        {"sdev": 0.5, "rate_bits": 7, "phase_bits": 2},
    ],
)
def test_every_code_fires_as_documented(name, settings):
    coding, codes = replace(DEFAULT, name=name, **settings), np.arange(-128, 128, dtype=np.int8)
    expected = generator.numpy_spikes(coding, codes[None], documented_source(coding))
    found = generator.spike_trains(coding, codes, 30)
    assert np.array_equal(found, np.concatenate(list(islice(expected, 30))))


@pytest.mark.parametrize("name", generator.NETWORKS)
def test_the_benchmark_changes_only_the_random_source(name):
    network = hwgen.load(name, "jitter")
    codes = random_codes(network, 20)
    expected = classify(network, codes).results
    assert generator.results_from(network, codes, documented_source(network.coding)) == expected
    ideal = generator.ideal_source(network.coding, 0)
    assert generator.results_from(network, codes, ideal) != expected
