"""Stand-ins for a design's sources, with which the FPGA tools take seconds."""

from amaranth.lib.wiring import In, Out, Signature

from hwgen.board.devices import ICE40
from hwgen.board.pins import pinout
from hwgen.board.top import BoardTop, plan_clocking, top_sources
from hwgen.link.protocol import PHASE_BITS


def top_files(board, flash=None):
    """The RTLIL and the constraints of a board's top, for a link that is left undefined."""
    flash = board.family is ICE40 if flash is None else flash
    ports = {"rx": In(1), "tx": Out(1), "leds": Out(8), "activity": Out(1)}
    ports["bit_step"] = In(PHASE_BITS)
    if flash:
        ports |= {f"flash_{name}": Out(1) for name in ("cs", "clk", "copi")}
        ports["flash_cipo"] = In(1)
    pins, clocking = pinout(board, flash=flash), plan_clocking(board, board.clock_mhz)
    return top_sources(BoardTop(Signature(ports), board.family, pins, clocking), pins)


def stand_in_sources(board, body="assign activity = 0;"):
    """What `board_sources` gives, with no core, and a link of a few cells and a block RAM."""
    link = f"""
    module hwgen_link(input clk, rst, rx, output tx, activity, output reg [7:0] leds,
                      input [{PHASE_BITS - 1}:0] bit_step);
        reg [{PHASE_BITS - 1}:0] phase;
        reg [7:0] ram [0:511];
        assign tx = phase[{PHASE_BITS - 1}];
        always @(posedge clk) begin
            phase <= rst ? 0 : phase + bit_step;
            if (rx) ram[phase[8:0]] <= phase[16:9]; else leds <= ram[phase[8:0]];
        end
        {body}
    endmodule
    """
    return {"core.v": "", "link.v": link} | top_files(board, flash=False)
