"""Turns an Amaranth component into portable Verilog."""

import tempfile
from pathlib import Path

from amaranth import Value
from amaranth.back import rtlil
from amaranth.lib import wiring

from hwgen.yowasp import run_tool

_SCRIPT = (
    "read_rtlil design.il",
    # Processes become assignments: a SystemVerilog simulator does not run `always @*` at time 0.
    "proc -norom",
    "memory_collect",
    # Memory read registers have no initial value, which a four-state simulator shows as X.
    "setundef -zero -params t:$mem_v2",
    "write_verilog -norename -noattr design.v",
)


def to_verilog(component: wiring.Component, name: str) -> str:
    """A member `s_axis.tdata` becomes the port `s_axis_tdata`. Equal designs give equal text."""
    ports = {
        "_".join(map(str, path)): (Value.cast(value), None)
        for path, _, value in component.signature.flatten(component)
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "design.il").write_text(
            rtlil.convert(component, name, ports=ports, emit_src=False)
        )
        run_tool("yosys", ["-q", "-p", "; ".join(_SCRIPT), "--no-version"], folder)
        return "`timescale 1ns / 1ps\n" + (folder / "design.v").read_text()
