"""What a whole board design takes of its device: the core and the link."""

from dataclasses import dataclass

from hwgen.area import Area
from hwgen.board.catalog import Board
from hwgen.board.devices import ICE40
from hwgen.estimate import Estimate
from hwgen.link.cost import frame_beats, link_frame, link_luts
from hwgen.network import Network
from hwgen.plan import Plan
from hwgen.raster import ceil_div
from hwgen.shared.estimate import Memory, memories, memory_area, sprams
from hwgen.shared.plan import Layout

# An ECP5 runs out of tiles for flip-flops first: 62 % of the LUTs placed, and 72 % did not.
_ECP5_FILL = 0.6
_ICE40_FILL = 0.92
RESOURCES = {"luts": "LUTs", "brams": "block RAMs", "sprams": "SPRAMs"}


@dataclass(frozen=True)
class Footprint:
    luts: float
    brams: float
    sprams: float

    def short_of(self, room: "Footprint") -> list[str]:
        """The resources of which this needs more than `room` has."""
        return [name for name in RESOURCES if getattr(self, name) > getattr(room, name)]

    def fill(self, room: "Footprint") -> float:
        """The largest share that this takes of any resource."""
        return float(max(getattr(self, name) / max(getattr(room, name), 0.1) for name in RESOURCES))


def room_on(board: Board, share: float | None) -> Footprint:
    """The most that a design may take."""
    share = share or 1
    fill = _ICE40_FILL if board.family is ICE40 else _ECP5_FILL
    return Footprint(
        int(min(share, fill) * board.luts), int(share * board.brams), int(share * board.sprams)
    )


def footprint(network: Network, core: Estimate, hardware: Plan | Layout, board: Board) -> Footprint:
    plan = hardware.plan if isinstance(hardware, Layout) else None
    codes, input_bytes = link_frame(
        network, hardware.input_bytes if isinstance(hardware, Plan) else 1
    )
    beats, events = ceil_div(codes, input_bytes), bool(network.binning)
    rows = frame_beats(beats, bool(plan and plan.loadable))
    frame = Memory(rows, 8 * input_bytes, bool(plan and plan.bulk.frames))
    luts = link_luts(board.family.name, input_bytes, bool(plan and plan.bulk.slices), events)
    # The FIFO before an event core takes a block where LUTs can hold no RAM.
    link = Area(luts, events and board.family is ICE40)
    link += memory_area(frame, board.family)
    own = memories(hardware) if isinstance(hardware, Layout) else ()
    large = sum(map(sprams, (frame, *own)))
    return Footprint(round(core.luts + link.luts), core.brams + link.brams, large)
