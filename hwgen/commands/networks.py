"""The commands that run a network, in the golden model or on a board."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

import hwgen
from hwgen.commands.common import (
    Report,
    describe,
    design_of,
    given_options,
    hardware_options,
    network_of,
    noun,
    test_set,
)
from hwgen.data import read_picture
from hwgen.errors import HwgenError
from hwgen.network import Codes, Network

if TYPE_CHECKING:
    from hwgen.design import Design
    from hwgen.link.driver import Run


def evaluate(args: Namespace) -> Report:
    from hwgen.continuous import windows
    from hwgen.evaluate import Outcome, classify, score

    network, design = _subject(args)
    codes, labels = test_set(args, network)
    if not design:
        codes, owners = windows(network, codes)
        found = score(network, classify(network, codes), labels[owners])
        return Report(asdict(found), describe(network, found, "golden model"))

    run, timing = _on_board(design, network, args.port, codes)
    golden = classify(network, codes)
    found = score(network, Outcome(run.results, golden.spike_counts), labels)
    wrong = [n for n, result in enumerate(run.results) if result != golden.results[n]]
    return Report(
        asdict(found) | timing.values | {"mismatches": len(wrong)},
        f"{describe(network, found, timing.values['standing'])}\n"
        f"mismatches    {len(wrong)}\n{timing.text}",
        f"the board differs from the golden model; first at image {wrong[0]}: "
        f"{run.results[wrong[0]]}, not {golden.results[wrong[0]]}"
        if wrong
        else None,
    )


def run(args: Namespace) -> Report:
    from hwgen.continuous import all_results

    network, design = _subject(args)
    if network.binning:
        codes = network.encode(args.files)
    else:
        codes = network.encode(np.stack([read_picture(f, network.input_shape) for f in args.files]))
    if not design:
        results, owners = all_results(network, codes)
        found = [result._asdict() for result in results]
        return _results(args.files, network, found, owners.tolist())
    run, timing = _on_board(design, network, args.port, codes)
    timed = zip(run.results, run.cycles, strict=True)
    found = [result._asdict() | {"cycles": cycles} for result, cycles in timed]
    report = _results(args.files, network, found, range(len(found)))
    return Report(report.values | timing.values, f"{report.text}\n{timing.text}")


def _results(
    files: list[Path], network: Network, found: list[dict[str, Any]], owners: Iterable[int]
) -> Report:
    """`owners` has the index of each result's file."""
    results, elapsed = [], [0] * len(files)
    for owner, result in zip(owners, found, strict=True):
        elapsed[owner] += result["ticks"]
        when = {"time_us": elapsed[owner] * network.binning.tick_us} if network.binning else {}
        name = network.class_names[result["label"]]
        results.append({"file": str(files[owner]), "name": name, **result, **when})
    lines = (
        f"{r['file']}: {r['name']} (class {r['label']}, {r['ticks']} tick{'s' * (r['ticks'] != 1)}"
        + (f", at {r['time_us'] / 1000:,.10g} ms" if "time_us" in r else "")
        + (f", {r['cycles']:,} cycles" if "cycles" in r else "")
        + (")" if r["by_delta"] else ", undecided at the limit)")
        for r in results
    )
    return Report({"results": results}, "\n".join(lines))


def _subject(args: Namespace) -> tuple[Network, "Design | None"]:
    """The network, and its design if it is to run on a board."""
    if args.port is not None:
        network = network_of(args)
        if args.flashed and not args.reloadable:
            raise HwgenError("--flashed is for a board flashed with --reloadable; add that")
        return network, design_of(args, hwgen.load(args.flashed) if args.flashed else network)
    if given := hardware_options(args) + given_options(args, "flashed"):
        raise HwgenError(
            f"{given[0]} describes hardware, and without --port the golden model runs; add "
            "--port auto for a board, or --port sim for a simulated one"
        )
    return network_of(args), None


def _on_board(design: "Design", network: Network, port: str, codes: Codes) -> tuple["Run", Report]:
    """The board's results, and what they took."""
    with hwgen.connect(design, port, network) as board:
        run = board.classify(codes)
    standing = "simulated board" if board.simulated else f"board on {board.port}"
    cycles = fmean(run.cycles)
    core_us, link_us = (1e6 * total / len(codes) for total in (run.core_seconds, run.link_seconds))
    values = {
        "standing": standing,
        "latency_cycles": cycles,
        "latency_cycles_max": max(run.cycles),
        "clock_mhz": board.clock_mhz,
        "core_us": core_us,
        "link_us": link_us,
        "seconds": run.seconds,
        "retries": run.retries,
    }
    each = "a recording" if network.binning else "an image"
    text = (
        f"core          {core_us:,.1f} µs {each}: {cycles:,.0f} cycles at "
        f"{board.clock_mhz:.4g} MHz ({standing})\n"
        f"link          {link_us:,.0f} µs {each}, {run.retries} sent again"
    )
    if run.seconds:
        text += f"\nin all        {len(codes) / run.seconds:,.1f} {noun(network)}s a second"
    return run, Report(values, text)
