"""All that a script needs to know to use a generated core."""

import hashlib
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from hwgen.beats import EVENT_FIELDS, field_offsets
from hwgen.design import Design
from hwgen.identity import network_identity
from hwgen.ports import RESULT_FIELDS


def manifest(design: Design, verilog_name: str) -> dict[str, Any]:
    network = design.network
    return {
        "hwgen": version("hwgen"),
        "top": design.top,
        "verilog": verilog_name,
        "verilog_sha256": hashlib.sha256(design.verilog.encode()).hexdigest(),
        "network": network.name,
        "coding": asdict(network.coding),
        "select": network.select,
        "delta": network.delta,
        "max_ticks": network.max_ticks,
        "board": design.board.name if design.board else "none",
        "design_id": design.identity,
        "network_id": network_identity(network),
        "needs_loading": design.boots_from_flash,
        "ports": {
            name: {"direction": direction, "width": width}
            for name, (direction, width) in design.ports.items()
        },
        "input": {
            "shape": network.input_shape._asdict(),
            "contrast": network.contrast and asdict(network.contrast),
            "bytes_per_beat": design.input_bytes,
            "beats": None if network.binning else design.input_beats,
            "pixels_per_cycle": design.hardware.pixels,
        },
        **({"event": _fields(EVENT_FIELDS)} if network.binning else {}),
        "result": _fields(RESULT_FIELDS),
        "latency_cycles_bound": design.cycle_limit,
        "layers": [
            {"name": layer.name, "output": str(shape), **engine}
            for layer, shape, engine in zip(
                network.layers, network.shapes[1:], design.hardware.engines, strict=True
            )
        ],
        "class_names": network.class_names,
    }


def _fields(widths: dict[str, int]) -> dict[str, dict[str, int]]:
    offsets = field_offsets(widths)
    return {name: {"offset": offsets[name], "width": width} for name, width in widths.items()}
