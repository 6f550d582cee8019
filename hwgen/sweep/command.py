"""What `hwgen sweep` does: measures, chooses, writes its files and words its outcome."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hwgen.design import Design
from hwgen.errors import HwgenError, check_choice
from hwgen.files import check_writable, replacing
from hwgen.options import flag
from hwgen.sweep.choice import adopt, cheapest, check_loss, frontier
from hwgen.sweep.grid import sweep
from hwgen.sweep.plot import draw
from hwgen.sweep.table import tabulate
from hwgen.sweep.validation import validation_set


def run_sweep(
    args: Namespace, design: Design, data: Path, plot: Path
) -> tuple[dict[str, Any], str]:
    """The outcome for `--json`, and for people."""
    network, suffix = design.network, plot.suffix.lower()
    check_loss(args.max_loss)
    check_choice("suffix for a plot", suffix, (".svg", ".png"))
    check_writable(plot, data, args.net)
    if args.save:
        check_writable(args.save, data, args.net)
        if args.save.resolve() == plot.resolve():
            raise HwgenError(f"the plot and the network both go to {plot}; name two files")

    validation = validation_set(network, data, unseen=args.unseen)
    grid = {"select": args.selects, "delta": args.deltas, "max_ticks": args.limits}
    points = sweep(network, validation.codes, validation.labels, **grid, design=design)
    own = next((point for point in points if point.describes(network)), None)
    chosen, images = cheapest(points, args.max_loss, args.by), len(validation.labels)
    board = design.board.name if design.board else "none"
    hardware = f"{args.arch or 'default architecture'}, board {board}"
    item = "recording" if network.binning else "image"
    title = f"{network.name}, {network.coding.name}: {images:,} validation {item}s; {hardware}"
    picture = draw(points, own, chosen, title, suffix[1:])
    with replacing(plot) as draft:
        draft.write_bytes(picture)
        if args.save:
            adopt(network, chosen, validation).save(args.save)

    values = {
        "data": str(data),
        "images": images,
        "held_out": validation.held_out,
        "validation": validation.description,
        "standing": "estimated",
        "points": [asdict(point) for point in points],
        "frontier": {by: list(map(asdict, frontier(points, by))) for by in ("spikes", "cycles")},
        "own": own and asdict(own),
        "chosen": asdict(chosen),
        "plot": str(plot),
        "network": args.save and str(args.save),
    }
    options = (f"{flag(name)} {value}" for name, value in chosen.settings.items())
    coarse = f"one {item} is {100 / images:.2g} points, so the choice is partly luck\n"
    text = (
        f"{images:,} validation {item}s from {data}: {validation.description}\n"
        f"cycles are estimated, on the design that is planned for {args.net} ({hardware})\n\n"
        f"{tabulate(points, own, chosen)}\n\n"
        f"fewest {args.by} within {args.max_loss:g} points of the best: {' '.join(options)}\n"
        f"{coarse if 0 < args.max_loss < 100 / images else ''}"
        f"wrote {plot}{f' and {args.save}' if args.save else ''}"
    )
    return values, text
