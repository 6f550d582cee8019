"""A design: a network with a plan."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hwgen.board.catalog import Board, find_board
from hwgen.errors import HwgenError
from hwgen.estimate import Estimate
from hwgen.hardware import Pipeline, SharedNpu
from hwgen.identity import identity
from hwgen.network import INPUT, Network
from hwgen.options import DEFAULT_BOARD
from hwgen.plan import Plan, Stage
from hwgen.ports import bus_bytes, port_table
from hwgen.raster import Raster, ceil_div
from hwgen.shared.plan import Layout, SharedPlan
from hwgen.shared.reload import load_packets

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component

# More than any slice of a memory holds, so that each is one packet.
_WHOLE_PACKET_BYTES = 2**30
# More than an event input takes to close a tick and to start sending it.
_EVENT_TICK_CYCLES = 64
# It clears the ticks that a recording left in it before it takes the next.
_CLEARED_TICKS = 3


@dataclass(frozen=True, eq=False)
class Design:
    network: Network
    plan: Plan | SharedPlan
    board: Board | None = None

    @cached_property
    def hardware(self) -> Pipeline | SharedNpu:
        if isinstance(self.plan, Plan):
            return Pipeline(self.network, self.plan)
        family = (self.board or find_board(DEFAULT_BOARD)).family
        return SharedNpu(Layout.of(self.network, self.plan), family)

    @property
    def shared(self) -> bool:
        """One NPU serves all layers."""
        return isinstance(self.plan, SharedPlan)

    @property
    def stages(self) -> list[Stage]:
        """Each layer's own engine. A shared NPU has none."""
        return self.hardware.stages if isinstance(self.hardware, Pipeline) else []

    @property
    def estimate(self) -> Estimate:
        """The core's size and latency, found without any tool."""
        return self.hardware.estimate

    @property
    def top(self) -> str:
        """The top module's name, which starts every other module's. Any name becomes legal."""
        words = re.findall("[a-z0-9]+", self.network.name[:64].lower())
        return "_".join(["hwgen", *words, self.network.coding.name])

    @cached_property
    def identity(self) -> int:
        """What a board with this hardware reports. Loading a network does not change it."""
        return identity(self.hardware.facts)

    @property
    def loadable(self) -> bool:
        """The core has the ports `s_load` and `network_id`."""
        return isinstance(self.plan, SharedPlan) and self.plan.loadable

    @property
    def reloadable(self) -> bool:
        """The core takes other networks than its own."""
        return isinstance(self.plan, SharedPlan) and self.plan.reloadable

    @property
    def boots_from_flash(self) -> bool:
        """The core has no weights until it is loaded."""
        return isinstance(self.plan, SharedPlan) and self.plan.bulk.slices > 0

    @property
    def bulk_frames(self) -> bool:
        """The link keeps its frame in a single-port RAM."""
        return isinstance(self.plan, SharedPlan) and self.plan.bulk.frames

    def load_packets(self, network: Network, most_bytes: int) -> list[bytes]:
        """For `s_load`. The first and the last must go in their place, the others in any order."""
        if not (isinstance(self.hardware, SharedNpu) and self.loadable):
            raise HwgenError("this design takes no network; build it with --reloadable")
        return load_packets(self.hardware.layout, network, most_bytes)

    @cached_property
    def boot_beats(self) -> NDArray[np.uint8]:
        """The `tdata` and `tlast` of each beat that loads the design's own network, if any."""
        packets = self.load_packets(self.network, _WHOLE_PACKET_BYTES) if self.loadable else []
        beats = np.zeros((sum(map(len, packets)), 2), np.uint8)
        beats[:, 0] = np.frombuffer(b"".join(packets), np.uint8)
        beats[np.cumsum([len(packet) for packet in packets], dtype=np.intp) - 1, 1] = 1
        return beats

    @property
    def ports(self) -> dict[str, tuple[str, int]]:
        return port_table(self.input_bytes, self.loadable, bool(self.network.binning))

    @property
    def input_bytes(self) -> int:
        return bus_bytes(self.network, self.plan.input_bytes)

    @property
    def input_beats(self) -> int:
        """Of an image."""
        return ceil_div(self.network.input_shape.size, self.plan.input_bytes)

    @property
    def taps(self) -> dict[str, Raster]:
        """How each layer's spikes pass its tap."""
        return dict(zip(self.network.layer_names, self.hardware.taps, strict=True))

    @property
    def cycle_limit(self) -> int:
        """A bound on the latency of any image that arrives without gaps.

        A recording may take a cycle more for each of its beats.
        """
        if self.network.binning:
            input_ticks = self.network.max_ticks + _CLEARED_TICKS
            sweep = self.taps[INPUT].beats + _EVENT_TICK_CYCLES
            return input_ticks * sweep + self.hardware.run_limit
        return self.input_beats + self.hardware.run_limit

    def core(self) -> "Component":
        """A new Amaranth component, with the interfaces `s_axis` and `m_axis`."""
        from hwgen.gateware.portable import PortableCore

        return PortableCore(self)

    @cached_property
    def verilog(self) -> str:
        from hwgen.verilog import MAX_WIRE_BITS, to_verilog

        if isinstance(self.hardware, Pipeline):
            self.hardware.check_wires(MAX_WIRE_BITS)
        return to_verilog(self.hardware.core(), self.top)


def board_of(design: Design) -> Board:
    """Refuses a design that cannot go on a board."""
    if design.network.continuous:
        raise HwgenError(
            "the link gives one result for each recording; leave --continuous out, or put the "
            "core of `hwgen rtl` in a design of your own"
        )
    if not design.board:
        raise HwgenError(
            f"this needs a board; give --board a name such as {DEFAULT_BOARD}, not none"
        )
    return design.board
