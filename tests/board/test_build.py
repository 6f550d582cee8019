import json
import re

import pytest

from hwgen.board.build import build_bitstream
from hwgen.board.catalog import find_board
from hwgen.errors import HwgenError

BOARD = find_board("ulx3s-85f")


def stand_in(input_bytes, body="assign digest = folded;"):
    """A core that reads every input bit, so that synthesis keeps the whole bridge."""
    return f"""
module stand_in(
    input clk, input rst,
    input [{8 * input_bytes - 1}:0] s_axis_tdata, input [{input_bytes - 1}:0] s_axis_tkeep,
    input s_axis_tvalid, output s_axis_tready, input s_axis_tlast,
    output reg [31:0] m_axis_tdata, output reg m_axis_tvalid, input m_axis_tready,
    output m_axis_tlast
);
    reg [{input_bytes - 1}:0] parities;
    reg folded;
    wire digest;
    integer lane;
    assign s_axis_tready = !m_axis_tvalid;
    assign m_axis_tlast = 1;
    always @(posedge clk) begin
        for (lane = 0; lane < {input_bytes}; lane = lane + 1)
            parities[lane] <= ^s_axis_tdata[8 * lane +: 8] & s_axis_tkeep[lane];
        folded <= ^parities;
        if (s_axis_tready) m_axis_tdata <= {{m_axis_tdata[30:0], digest}};
        m_axis_tvalid <= !rst && (m_axis_tvalid ? !m_axis_tready : s_axis_tvalid && s_axis_tlast);
    end
    {body}
endmodule
"""


@pytest.fixture
def folder(tmp_path):
    """A build folder that holds an earlier design's bitstream."""
    (tmp_path / "stand_in.bit").write_bytes(b"stale")
    return tmp_path


def test_builds_a_bitstream(folder, capfd):
    verilog = stand_in(4)
    build = build_bitstream(verilog, "stand_in", 4, BOARD, folder, clock_mhz=151)

    assert b"LFE5U-85F-6CABGA381" in build.bitstream.read_bytes()[:100]
    assert build.clock_mhz == 150 <= build.fmax_mhz
    assert 100 < build.luts < 1000
    assert 100 < build.flip_flops < 1000
    assert build.brams == 0
    assert (folder / "core.v").read_text() == verilog
    sites = json.loads((folder / "report.json").read_text())["utilization"]
    assert sites["TRELLIS_COMB"]["available"] == BOARD.luts
    assert sites["DP16KD"]["available"] == BOARD.brams

    ports = json.loads((folder / "netlist.json").read_text())["modules"]["hwgen_board"]["ports"]
    located = re.findall(r'COMP "(.+)" SITE "(.+)"', (folder / "board.lpf").read_text())
    directions = {ball: ports[port]["direction"] for port, ball in located}
    outputs = ["L4", "L2", "B2", "C2", "C1", "D2", "D1", "E2", "E1", "H3"]
    assert directions == {"G2": "input", "M1": "input"} | dict.fromkeys(outputs, "output")

    out, err = capfd.readouterr()
    assert out == ""
    assert "placing and routing" in err


def test_missed_timing_leaves_no_bitstream(folder):
    with pytest.raises(HwgenError, match=r"at 400 MHz: fmax is \d+\.\d MHz; .* lower --clock-mhz"):
        build_bitstream(stand_in(1), "stand_in", 1, BOARD, folder, clock_mhz=400)
    assert not list(folder.glob("*.bit"))


def test_a_design_too_large_leaves_no_bitstream(folder):
    memories = """
    wire [209:0] chain;
    assign chain[0] = folded;
    assign digest = chain[209];
    DP16KD ram [208:0] (.CLKA(clk), .DIA0(chain[208:0]), .DOA0(chain[209:1]));
    """
    with pytest.raises(HwgenError, match="does not fit ulx3s-85f: it needs 209 block RAMs of 208"):
        build_bitstream(stand_in(1, memories), "stand_in", 1, BOARD, folder, clock_mhz=100)
    assert not list(folder.glob("*.bit"))


@pytest.mark.parametrize(
    ("input_bytes", "clock_mhz", "message"),
    [(3, 100, "1, 2, 4, 8, 16, 32"), (1, 20, "24 MHz or more"), (1, 900, "10 to 400 MHz")],
)
def test_refuses_bad_settings(folder, input_bytes, clock_mhz, message):
    with pytest.raises(HwgenError, match=message):
        build_bitstream(stand_in(1), "stand_in", input_bytes, BOARD, folder, clock_mhz=clock_mhz)
    assert [path.read_bytes() for path in folder.iterdir()] == [b"stale"]


def test_a_tool_error_is_one_line(folder):
    with pytest.raises(HwgenError, match=r"\Ayosys failed: core\.v:1: syntax error.*\Z"):
        build_bitstream("module stand_in(;", "stand_in", 1, BOARD, folder, clock_mhz=100)
    assert not list(folder.glob("*.bit"))
