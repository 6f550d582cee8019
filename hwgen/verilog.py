"""Turns an Amaranth component into portable Verilog."""

import gc

from amaranth import Value
from amaranth.back import rtlil
from amaranth.lib import wiring

from hwgen.errors import HwgenError
from hwgen.files import scratch_folder
from hwgen.yowasp import run_tool

MAX_WIRE_BITS = 2**16
# The value of a memory's `ram_style` that asks for a large single-port RAM, as the UP5K has.
BULK_STYLE = "huge"

_SCRIPT = (
    "read_rtlil design.il",
    # Nothing reads the taps, so they would go with the other unused wires.
    "setattr -set keep 1 w:tap_*",
    # Processes become assignments: a SystemVerilog simulator does not run `always @*` at time 0.
    "proc -norom",
    # A parallel multiplexer would become a function with a name that Icarus refuses.
    "pmuxtree",
    "memory_collect",
    # Memory read registers have no initial value, which a four-state simulator shows as X.
    f"setundef -zero -params t:$mem_v2 a:ram_style={BULK_STYLE} %d",
    # Amaranth gives every memory contents, which a bulk RAM cannot start with.
    f"setparam -set INIT 1'bx a:ram_style={BULK_STYLE}",
    # Yosys's abc9 mistakes a wire named `p[1]`, as Amaranth names an array's elements, for bit 1
    # of `p`, and then miswires it or crashes.
    "rename -hide w:*]",
    # Amaranth repeats an expression for each use. Simulators compile less text sooner.
    "opt_merge",
    "opt_clean",
    "setattr -unset keep w:tap_*",
    # Only the attributes of memories mean anything to synthesis.
    "attrmap -modattr -remove generator -remove top",
    "attrmap -remove unused_bits -remove full_case -remove src",
    "write_verilog -norename design.v",
)


def to_verilog(component: wiring.Component, name: str) -> str:
    """A member `s_axis.tdata` becomes the port `s_axis_tdata`. Equal designs give equal text."""
    ports = {
        "_".join(map(str, path)): (Value.cast(value), None)
        for path, _, value in component.signature.flatten(component)
    }
    # Amaranth builds millions of objects and frees none: collecting would take a third of the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        netlist = rtlil.convert(component, name, ports=ports, emit_src=False)
    except OverflowError:
        raise HwgenError(
            f"the design needs a wire of over {MAX_WIRE_BITS:,} bits; shrink the widest layer"
        ) from None
    finally:
        if collecting:
            gc.enable()
    with scratch_folder() as folder:
        (folder / "design.il").write_text(netlist)
        run_tool("yosys", ["-q", "-p", "; ".join(_SCRIPT), "--no-version"], folder)
        return "`timescale 1ns / 1ps\n" + (folder / "design.v").read_text()
