"""A core with its link: all of a board's design but the vendor's PLL and pins."""

from typing import Any

from amaranth import ClockSignal, Instance, Module, ResetSignal, Signal
from amaranth.lib import wiring

from hwgen.design import Design
from hwgen.identity import network_identity
from hwgen.link.bridge import Bridge, BridgeSpec
from hwgen.link.cost import link_frame
from hwgen.link.pieces import Pieces


class Link(wiring.Component):
    """Joins a `Bridge`, which describes the ports, to the Verilog module `design.top`.

    `flash_offset` is where the boot image lies, if the design boots from flash.
    """

    def __init__(self, design: Design, flash_offset: int = 0) -> None:
        self._design = design
        self._spec = BridgeSpec(
            design.identity,
            *link_frame(design.network, design.input_bytes),
            design.cycle_limit,
            design.loadable,
            design.bulk_frames,
            flash_offset if design.boots_from_flash else None,
            design.shared or bool(design.network.binning),
        )
        super().__init__(self._spec.board_ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.bridge = bridge = Bridge(self._spec)
        # A register of its own, which the placer can put in the middle of the core.
        reset = Signal(init=1, reset_less=True)
        ports = _ports(bridge)
        if self._design.network.binning:
            m.submodules.pieces = pieces = Pieces()
            wiring.connect(m, bridge.s_axis, pieces.i)
            wiring.connect(m, pieces.o, bridge.m_axis)
            m.d.sync += reset.eq(ResetSignal() | pieces.restart)
            known = self._design.ports.keys() | self.signature.members.keys() | {"network_id"}
            ports = {name: port for name, port in (ports | _ports(pieces)).items() if name in known}
        else:
            m.d.sync += reset.eq(ResetSignal())

        core = [("i", "clk", ClockSignal()), ("i", "rst", reset)]
        for name, (drives, port) in ports.items():
            if name in self.signature.members:
                outer = getattr(self, name)
                m.d.comb += outer.eq(port) if drives else port.eq(outer)
            elif name == "network_id" and not self._design.loadable:
                m.d.comb += port.eq(network_identity(self._design.network))
            else:
                core.append(("i" if drives else "o", name, port))
        m.submodules.core = Instance(self._design.top, *core)
        return m


def _ports(block: wiring.Component) -> dict[str, tuple[bool, Any]]:
    """By name: whether `block` drives it, and its signal."""
    flat = block.signature.flatten(block)
    return {"_".join(path): (member.flow == wiring.Out, port) for path, member, port in flat}
