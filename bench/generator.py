"""Measures the spike generator against the paper, and its LFSR against an ideal random source.

Prints the tables of docs/golden.md.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import hwgen
from bench.common import table
from hwgen import golden, golden_loops
from hwgen.coding import CODE_BITS, CODE_MAX, Coding
from hwgen.data import find_dataset, load_split
from hwgen.evaluate import evaluate
from hwgen.geometry import Shape, Window
from hwgen.golden import Indices, Spikes
from hwgen.layers import Conv
from hwgen.network import Network, Result
from hwgen.options import CODINGS

Floats = NDArray[np.float64]
Source = Callable[[tuple[int, ...]], Indices]
"""Gives one tick's draws of `Coding.draw_bits` bits, which broadcast to a batch of codes."""

NETWORKS = "convfc", "lenet3d"
DEFAULT = Coding("jitter", signed=True)
COLOUR_IMAGE = Shape(32, 32, 3)
_BATCH = 128


def spike_trains(coding: Coding, codes: ArrayLike, ticks: int) -> Spikes:
    """The golden model's input spikes for a flat list of codes, by tick and input."""
    row = np.array(codes, np.int8).reshape(1, 1, 1, -1)
    shape, one = Shape(*row.shape[1:]), np.ones(1, np.int32)
    sink = Conv("sink", Window.whole(shape), np.zeros_like(row), one, one, one, None)
    batch = golden.Batch(golden.Model(coding, [sink], shape), row)
    return np.array([batch.step(np.arange(1))[0].ravel() for _ in range(ticks)])


def equation_4(coding: Coding, codes: ArrayLike) -> Floats:
    rates: Floats = coding.fmin + np.abs(codes) / CODE_MAX * (coding.fmax - coding.fmin)
    return rates


def measured_rates(coding: Coding) -> Floats:
    """By code, from 0. First Spike's is the share of inputs that fire in the first tick."""
    copies, ticks = (4096, 1) if coding.fires_once else (8, 1000)
    spikes = spike_trains(coding, np.tile(np.arange(CODE_MAX + 1), copies), ticks)
    rates: Floats = spikes.reshape(-1, CODE_MAX + 1).mean(axis=0)
    return rates


def intervals(coding: Coding, code: int) -> Indices:
    spikes = spike_trains(coding, [code] * 256, 1000)
    return np.concatenate([np.diff(np.flatnonzero(train)) for train in spikes.T])


def correlations(spikes: Spikes, distances: range) -> Floats:
    """Between inputs that lie each distance apart, along the last axis."""
    centred = (spikes - spikes.mean()) / spikes.std()
    return np.array([np.mean(centred[..., d:] * centred[..., :-d]) for d in distances])


def numpy_spikes(coding: Coding, codes: Spikes, source: Source) -> Iterator[Spikes]:
    """The generator of docs/semantics.md, with its random numbers from `source`."""
    period, kicks = coding.period, np.array(coding.kicks)
    values = np.maximum(codes, -CODE_MAX if coding.signed else 0)
    signs = np.where(values < 0, -1, 1).astype(np.int8)
    gains = np.take(coding.gains, np.abs(values) >> CODE_BITS - coding.rate_bits)
    draws = source(codes.shape)
    phases, live = draws % period, np.ones(codes.shape, np.bool_)
    while True:
        phases = phases + gains
        fires = (phases >= period) & live
        yield signs * fires
        kicked = (phases - period + kicks[draws // period]).clip(-period, period - 1)
        phases, draws = np.where(fires, kicked, phases), source(codes.shape)
        if coding.fires_once:
            live &= ~fires


def results_from(network: Network, codes: Spikes, source: Source) -> list[Result]:
    """The golden model's layers and decision, behind `numpy_spikes`."""
    assert isinstance(network.coding, Coding)
    # Without jitter, a full code fires on every tick and 0 never, so codes can carry spikes.
    model = golden.Model(replace(DEFAULT, sdev=0), network.layers, network.input_shape)
    state = golden_loops.State._make(np.tile(part, (len(codes), 1)) for part in model.start)
    room, (jumps, _) = model.scratch(), next(model.draws())
    fired = np.empty((len(codes), model.neurons), np.int8)
    running, results = np.arange(len(codes)), dict[int, Result]()
    for tick, spikes in enumerate(numpy_spikes(network.coding, codes, source), 1):
        inputs = model.inputs(spikes * np.int8(CODE_MAX))
        golden_loops.step(model.tables, room, inputs, tick - 1, jumps, running, state, fired)
        outputs = state.counts.astype(np.int32), state.outputs
        label, by_delta, stops = golden.decide(*outputs, tick, network.delta, network.max_ticks)
        for image in running[stops[running]]:
            results[image] = Result(int(label[image]), tick, bool(by_delta[image]))
        if not len(running := running[~stops[running]]):
            break
    return [results[image] for image in range(len(codes))]


def ideal_source(coding: Coding, seed: int) -> Source:
    """Fresh numbers for every image, input and tick."""
    rng = np.random.default_rng(seed)
    return lambda shape: rng.integers(1 << coding.draw_bits, size=shape)


def shared_source(coding: Coding, seed: int) -> Source:
    """All inputs of an image share their numbers, which shows what correlation can cost."""
    ideal = ideal_source(coding, seed)
    return lambda shape: ideal((shape[0], 1, 1, 1))


def rates_table() -> str:
    fine = {"rate_bits": 7, "phase_bits": 12}
    settings: list[dict[str, Any]] = [{}, {"sdev": 0}, {"sdev": 0.5}, fine, fine | {"fmax": 0.5}]
    rows = []
    for name, changes in (*product(CODINGS, settings[:1]), *product(CODINGS[:1], settings[1:])):
        coding = replace(DEFAULT, name=name, **changes)
        rates = measured_rates(coding)
        errors = rates - equation_4(coding, np.arange(len(rates)))
        worst = np.abs(errors).argmax()
        label = ", ".join([f"`{name}`", *(f"`{key}` {value}" for key, value in changes.items())])
        rms = np.sqrt(np.mean(errors**2))
        rows.append((label, f"{rms:.4f}", f"{errors[worst]:+.4f} at {worst}", f"{rates[-1]:.3f}"))
    return table(("coding", "RMS error", "worst error, at code", "rate at 127"), rows)


def spread_table() -> str:
    sdevs, rows = (0, 0.1, 0.3, 0.5), []
    for code in 8, 24, 48, 88, 127:
        found = [intervals(replace(DEFAULT, sdev=sdev), code) for sdev in sdevs]
        spreads = (f"{each.std() / each.mean():.3f}" for each in found)
        rows.append((code, f"{found[0].mean():.2f}", *spreads))
    return table(("code", "period, ticks", *(f"`sdev` {sdev}" for sdev in sdevs)), rows)


def correlation_table(seeds: int) -> str:
    """Between inputs up to 5 rows apart, on a flat image that fires on about half its ticks."""
    codes = np.full((1, 1, 1, COLOUR_IMAGE.size), 64, np.int8)
    distances = range(1, 5 * COLOUR_IMAGE.width * COLOUR_IMAGE.channels + 1)

    def ideal(seed: int) -> Spikes:
        spikes = numpy_spikes(DEFAULT, codes, ideal_source(DEFAULT, seed))
        return np.array([next(spikes).ravel() for _ in range(8)])

    def lfsr(seed: int) -> Spikes:
        return spike_trains(replace(DEFAULT, seed=seed), codes, 8)

    rows = []
    for (name, make), ticks in product((("LFSR", lfsr), ("NumPy", ideal)), (1, 8)):
        found = np.array([correlations(make(seed)[:ticks], distances) for seed in range(seeds)])
        figures = np.sqrt(np.mean(found**2)), np.abs(found).max(), np.abs(found.mean(axis=0)).max()
        rows.append((name, ticks, *(f"{figure:.3f}" for figure in figures)))
    return table(("source", "ticks", "RMS", "largest", "largest mean over the seeds"), rows)


def accuracy_rows(name: str, seeds: int) -> Iterator[tuple[str, ...]]:
    first = hwgen.load(name)
    assert first.dataset
    split = load_split(find_dataset(first.dataset), "test", first.input_shape)
    codes, labels = np.asarray(first.encode(split.images), np.int8), split.labels

    def accuracy(network: Network, source: Source) -> float:
        batches = np.split(codes, range(_BATCH, len(codes), _BATCH))
        found = [result.label for part in batches for result in results_from(network, part, source)]
        return 100 * float(np.mean(found == labels))

    for network in (hwgen.load(name, each) for each in CODINGS):
        coding = network.coding
        assert isinstance(coding, Coding)
        seeded = (network.with_settings(seed=seed) for seed in range(seeds))
        lfsr = np.array([evaluate(each, codes, labels).accuracy for each in seeded])
        ideal = np.array([accuracy(network, ideal_source(coding, seed)) for seed in range(seeds)])
        error = np.sqrt((lfsr.var(ddof=1) + ideal.var(ddof=1)) / seeds)
        yield (
            f"`{name}`, {first.dataset.upper()}, `{coding.name}`",
            *(f"{runs.mean():.2f} ({runs.std(ddof=1):.2f})" for runs in (lfsr, ideal)),
            f"{lfsr.mean() - ideal.mean():+.3f} ± {error:.3f}",
            f"{accuracy(network, shared_source(coding, 0)):.2f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.generator", description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="runs of each random source")
    seeds = parser.parse_args().seeds
    if seeds < 2:
        parser.error("a deviation needs --seeds of 2 or more")
    print(rates_table(), spread_table(), correlation_table(seeds), sep="\n", flush=True)
    rows = (row for name in NETWORKS for row in accuracy_rows(name, seeds))
    print(table(("network", "LFSR", "NumPy", "LFSR less NumPy", "one draw for all inputs"), rows))


if __name__ == "__main__":
    main()
