"""A core for the user's own Amaranth design."""

from typing import TYPE_CHECKING, Any

from amaranth import ClockSignal, Instance, Module, ResetSignal
from amaranth.lib import wiring

from hwgen.gateware.outputs import core_signature

if TYPE_CHECKING:
    from hwgen.design import Design


class PortableCore(wiring.Component):
    """Is the design's blocks in a simulation, and its Verilog when a platform builds it.

    That text is what was checked against the golden model. Amaranth's own netlist has wire names
    that Yosys can confuse, and memory contents that rule out an SPRAM.
    """

    def __init__(self, design: "Design") -> None:
        self._design = design
        super().__init__(core_signature(design.network, design.input_bytes, design.loadable))

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self._design
        if platform is None:
            m.submodules.blocks = blocks = design.hardware.core()
            wiring.connect(m, wiring.flipped(self), blocks)
            return m
        platform.add_file(f"{design.top}.v", design.verilog)
        ports = (
            ("i" if member.flow == wiring.In else "o", "_".join(path), port)
            for path, member, port in self.signature.flatten(self)
        )
        clocking = ("i", "clk", ClockSignal()), ("i", "rst", ResetSignal(allow_reset_less=True))
        m.submodules.verilog = Instance(design.top, *clocking, *ports)
        return m
