"""Measures the figures of docs/results.md through the command line, and prints them as tables."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from hwgen.options import CODINGS

NET = "lenet3d"
ROUTED = ("spikesel", "jitter")
SAMPLE = Path(__file__).parents[1] / "samples" / "stop.png"


def hwgen(*args: str) -> tuple[dict[str, Any], float]:
    """A command's JSON, and its wall time in seconds."""
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-m", "hwgen", *args, "--json"])
    return json.loads(output), time.perf_counter() - start


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data")
    parser.add_argument("--no-route", action="store_true", help="skip the bitstream")
    args = parser.parse_args()
    data = ["--data", args.data] if args.data else []
    seconds = {}

    header(
        "coding",
        "images",
        "accuracy, %",
        "ticks",
        "spikes",
        "mismatches",
        "latency",
        "worst",
        "interval",
    )
    for coding in CODINGS:
        found, seconds[f"sim --coding {coding}"] = hwgen("sim", NET, "--coding", coding, *data)
        counts = "spikes", "mismatches", "latency_cycles", "latency_cycles_max", "interval_cycles"
        row(
            f"`{coding}`",
            f"{found['images']:,}",
            *(f"{found[key]:.2f}" for key in ("accuracy", "ticks")),
            *(f"{found[key]:,.0f}" for key in counts),
        )

    _, seconds["eval"] = hwgen("eval", NET, *data)
    _, seconds["run"] = hwgen("run", NET, str(SAMPLE))
    with tempfile.TemporaryDirectory() as folder:
        _, seconds["rtl"] = hwgen("rtl", NET, "-o", folder)
    if not args.no_route:
        keys = "clock_mhz", "fmax_mhz", "luts", "flip_flops", "brams"
        header("coding", *keys)
        for coding in ROUTED:
            made, seconds[f"build --coding {coding}"] = hwgen("build", NET, "--coding", coding)
            row(f"`{coding}`", *(f"{made[key]:,g}" for key in keys))

    header("command", "seconds")
    for command, taken in seconds.items():
        row(f"`hwgen {command}`", f"{taken:.1f}")


if __name__ == "__main__":
    main()
