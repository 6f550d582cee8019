"""Builds and simulates the designs of docs/events.md, and writes its table."""

import argparse
import shutil
from pathlib import Path
from typing import Any

import numpy as np

import hwgen
from bench.common import ROOT, command, kept, place_tables, table
from hwgen.beats import recordings_of
from hwgen.files import replacing
from hwgen.golden_events import beats_of
from hwgen.verify.simulate import simulate

PAGE = ROOT / "docs" / "events.md"
KEPT = ROOT / "build" / "events"
_BURST_ROUNDS = 10, 50
_HEADER = (
    *("network", "board", "recordings", "accuracy, %", "mismatches", "ticks", "cycles a tick"),
    *("clock, MHz", "times real time", "burst, million events/s", "LUTs", "block RAMs"),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.events", description=__doc__)
    parser.add_argument("model", help="cnn_sinabs.nir, from the NIR repository")
    parser.add_argument("data", type=Path, help="N-MNIST, with the folders Train and Test")
    parser.add_argument("--resume", action="store_true", help="keep what the last run measured")
    args = parser.parse_args()
    if not args.resume and KEPT.exists():
        shutil.rmtree(KEPT)
    sinabs = str(KEPT / "sinabs.snn")
    kept(KEPT / "convert.json", command, "convert", args.model, f"--data={args.data}", "-o", sinabs)

    rows = []
    for name, net, board, splits in (
        ("cnn_sinabs.nir", sinabs, "ulx3s-85f", ("Test", "Train")),
        ("nmnist", "nmnist", "ulx3s-85f", ("Test",)),
        ("nmnist", "nmnist", "icebreaker", ("Test",)),
    ):
        folder, design = KEPT / name / board, (net, f"--board={board}")
        built = kept(folder / "build.json", command, "build", *design, "-o", str(folder))
        burst = kept(folder / "burst.json", _burst, net, board)
        for split in splits:
            data = f"--data={args.data / split}"
            found = kept(folder / f"{split}.json", command, "sim", *design, data, "--limit=1000")
            rows.append([f"`{name}`", f"`{board}`", *_cells(split, found, built, burst)])
    page = place_tables(PAGE.read_text("utf-8"), "events", {"designs": table(_HEADER, rows)})
    with replacing(PAGE) as draft:
        draft.write_text(page, "utf-8")


def _burst(net: str, board: str) -> dict[str, Any]:
    """Two recordings of one tick differ only in how often every input's event comes."""
    network = hwgen.load(net)
    assert network.binning
    events = beats_of(network.binning, network.input_shape, np.arange(network.input_shape.size))
    rng = np.random.default_rng(0)
    short, long = (rng.permutation(events.repeat(rounds)) for rounds in _BURST_ROUNDS)
    done = simulate(hwgen.compile(network, board=board), recordings_of([short, long]))
    if done.mismatches:
        raise SystemExit(f"a burst gave a mismatch: {done.mismatches[0]}")
    cycles = (done.latencies[1] - done.latencies[0]) / (len(long) - len(short))
    return {"event_cycles": cycles, "tick_us": network.binning.tick_us}


def _cells(
    split: str, found: dict[str, Any], built: dict[str, Any], burst: dict[str, Any]
) -> list[object]:
    mhz = built["clock_mhz"]
    return [
        f"{found['images']:,} {split.lower()}",
        f"{found['accuracy']:.1f}",
        found["mismatches"],
        f"{found['ticks']:.1f}",
        f"{found['tick_cycles']:,.0f}",
        f"{mhz:.1f}",
        f"{burst['tick_us'] * mhz / found['tick_cycles']:,.0f}",
        f"{mhz / burst['event_cycles']:.1f}",
        f"{built['luts']:,}",
        built["brams"],
    ]


if __name__ == "__main__":
    main()
