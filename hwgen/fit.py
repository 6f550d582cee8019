"""What `hwgen fit` says of a design: its size and speed by layer, without any tool."""

from typing import Any

from hwgen.board.catalog import find_board
from hwgen.columns import align
from hwgen.design import Design
from hwgen.footprint import RESOURCES, footprint
from hwgen.hardware import SharedNpu
from hwgen.options import DEFAULT_BOARD

_HEADINGS = {"cycles": "cycles a tick", **RESOURCES, "kbit": "kbit"}


def fit_facts(design: Design) -> dict[str, Any]:
    """The totals include the link, as those of a build do."""
    board, hardware, core = (
        design.board or find_board(DEFAULT_BOARD),
        design.hardware,
        design.estimate,
    )
    planned = hardware.layout if isinstance(hardware, SharedNpu) else hardware.plan
    whole = footprint(design.network, core, planned, board)
    source = "events" if design.network.binning else "generator"
    generator = {"engine": source} | ({} if design.shared else {"pixels": hardware.pixels})
    layers = [
        {"name": part.name, **engine, "cycles": round(part.cycles)}
        | ({"luts": round(part.area.luts), "brams": part.area.brams} if part.area else {})
        | ({"kbit": round(part.bits / 1024)} if part.bits else {})
        for part, engine in zip(hardware.parts, [generator, *hardware.engines], strict=True)
    ]
    return {
        "standing": "estimated",
        "board": design.board.name if design.board else "none",
        **{name: getattr(whole, name) for name in RESOURCES},
        "capacity": design.board and {name: getattr(board, name) for name in RESOURCES},
        "core": {"luts": core.luts, "brams": core.brams},
        "latency_cycles": core.latency_cycles,
        "clock_mhz": board.clock_mhz,
        "latency_us": core.latency_cycles / board.clock_mhz,
        "input_bytes": design.input_bytes,
        "shared": design.shared,
        # A slowest layer is a tie with the generator at best, and then the one to widen.
        "bottleneck": max(reversed(layers), key=lambda layer: layer["cycles"])["name"],
        "layers": layers,
    }


def fit_table(facts: dict[str, Any]) -> list[list[str]]:
    """The cells of a row for each layer and for the totals, after those of the headings."""
    core, capacity = facts["core"], facts["capacity"]
    rows = [
        *facts["layers"],
        *([{"name": "shared NPU", **core}] if facts["shared"] else []),
        {"name": "serial link", **{name: facts[name] - core[name] for name in core}},
        {"name": "total", **{name: facts[name] for name in RESOURCES if facts[name]}},
        *([{"name": facts["board"], **capacity}] if capacity else []),
    ]
    columns = [name for name in _HEADINGS if any(row.get(name) for row in rows)]
    table = [["layer", "engine", *(_HEADINGS[name] for name in columns)]]
    for row in rows:
        figures = (f"{row[name]:,}" if name in row else "" for name in columns)
        table.append([row["name"], _engine(row), *figures])
    return table


def fit_text(facts: dict[str, Any]) -> str:
    replay = ", in a replay with no pauses" * (facts["layers"][0]["engine"] == "events")
    return (
        f"{align(fit_table(facts), names=2)}\n\n"
        f"estimated latency: {facts['latency_cycles']:,.0f} cycles, "
        f"{facts['latency_us']:,.1f} µs at {facts['clock_mhz']:g} MHz{replay}\n"
        f"bottleneck: {facts['bottleneck']}"
    )


def _engine(row: dict[str, Any]) -> str:
    sizes = (name for name in ("pixels", "lanes", "groups", "positions") if row.get(name, 1) > 1)
    return " ".join([row.get("engine", ""), *(f"{name}={row[name]}" for name in sizes)])
