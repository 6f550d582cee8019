"""The commands that run a network, in the golden model or on a board."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import hwgen
from hwgen.commands.common import (
    Report,
    describe,
    design_of,
    given_options,
    hardware_options,
    network_of,
    test_set,
)
from hwgen.data import read_picture
from hwgen.errors import HwgenError
from hwgen.network import Network

if TYPE_CHECKING:
    from hwgen.design import Design
    from hwgen.link.driver import Run


def evaluate(args: Namespace) -> Report:
    from hwgen.evaluate import Outcome, classify, score

    network, design = _subject(args)
    codes, labels = test_set(args, network)
    if not design:
        found = score(network, classify(network, codes), labels)
        return Report(asdict(found), describe(found, "golden model"))

    run, timing = _on_board(design, network, args.port, codes)
    golden = classify(network, codes)
    found = score(network, Outcome(run.results, golden.spike_counts), labels)
    wrong = [n for n, result in enumerate(run.results) if result != golden.results[n]]
    return Report(
        asdict(found) | timing.values | {"mismatches": len(wrong)},
        f"{describe(found, timing.values['standing'])}\nmismatches    {len(wrong)}\n{timing.text}",
        f"the board differs from the golden model; first at image {wrong[0]}: "
        f"{run.results[wrong[0]]}, not {golden.results[wrong[0]]}"
        if wrong
        else None,
    )


def run(args: Namespace) -> Report:
    network, design = _subject(args)
    pictures = np.stack([read_picture(path, network.input_shape) for path in args.files])
    if not design:
        return _results(args.files, network, [r._asdict() for r in network.predict(pictures)])
    run, timing = _on_board(design, network, args.port, network.encode(pictures))
    timed = zip(run.results, run.cycles, strict=True)
    report = _results(args.files, network, [r._asdict() | {"cycles": n} for r, n in timed])
    return Report(report.values | timing.values, f"{report.text}\n{timing.text}")


def _results(files: list[Path], network: Network, found: list[dict[str, Any]]) -> Report:
    results = [
        {"file": str(path), "name": network.class_names[result["label"]], **result}
        for path, result in zip(files, found, strict=True)
    ]
    lines = (
        f"{r['file']}: {r['name']} (class {r['label']}, {r['ticks']} tick{'s' * (r['ticks'] != 1)}"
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


def _on_board(
    design: "Design", network: Network, port: str, codes: NDArray[np.int8]
) -> tuple["Run", Report]:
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
    text = (
        f"core          {core_us:,.1f} µs an image: {cycles:,.0f} cycles at "
        f"{board.clock_mhz:.4g} MHz ({standing})\n"
        f"link          {link_us:,.0f} µs an image, {run.retries} sent again"
    )
    if run.seconds:
        text += f"\nin all        {len(codes) / run.seconds:,.1f} images a second"
    return run, Report(values, text)
