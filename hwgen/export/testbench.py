"""A self-checking Verilog testbench and its vectors, which need no Python."""

from itertools import accumulate

import numpy as np

from hwgen.continuous import windows
from hwgen.design import Design
from hwgen.evaluate import classify
from hwgen.ports import Frames, frames, pack_result
from hwgen.verify.stimulus import patterns

_IMAGES = 3


def testbench_files(design: Design) -> dict[str, str]:
    codes = patterns(design.network, _IMAGES)
    sent = frames(codes, design.input_bytes)
    results = classify(design.network, windows(design.network, codes)[0]).results
    highest_first = np.flip(sent.beats, axis=1)
    loads = "".join(f"{last}{byte:02x}\n" for byte, last in design.boot_beats.tolist())
    return ({"load.hex": loads} if design.loadable else {}) | {
        "testbench.v": _testbench(design, sent, len(results)),
        "input.hex": "".join(f"{beat.tobytes().hex()}\n" for beat in highest_first),
        "expected.hex": "".join(f"{pack_result(result):08x}\n" for result in results),
    }


def _loading(design: Design) -> str:
    """Drives `loaded`, and before that `s_load`."""
    if not design.loadable:
        return "  wire loaded = !rst;"
    beats = len(design.boot_beats)
    return f"""  reg [8:0] loads [0:{beats - 1}];
  initial $readmemh("load.hex", loads);
  assign s_load_tvalid = !rst && cycle < {beats} + 2;
  assign {{s_load_tlast, s_load_tdata}} = s_load_tvalid ? loads[cycle - 2] : 0;
  wire loaded = !rst && !s_load_tvalid;"""


def _testbench(design: Design, sent: Frames, results: int) -> str:
    input_bytes, ports = design.input_bytes, design.ports
    lasts = " || ".join(f"sent == {end - 1}" for end in accumulate(sent.lengths))
    keep = f"s_axis_tlast ? {input_bytes}'h{sent.last_keep:x} : {{{input_bytes}{{1'b1}}}}"
    keeping = f"\n  assign s_axis_tkeep = {keep};" * ("s_axis_tkeep" in ports)
    limit = len(design.boot_beats) + len(sent.beats) + results * design.cycle_limit
    wires = "\n".join(f"  wire [{width - 1}:0] {name};" for name, (_, width) in ports.items())
    connections = ",\n".join(f"    .{name}({name})" for name in ports)
    return f"""`timescale 1ns / 1ps
// Sends the images of input.hex, and compares the results with expected.hex, the golden model's.
module {design.top}_testbench;
  localparam IMAGES = {results}, BEATS = {len(sent.beats)};
  localparam [63:0] CYCLE_LIMIT = 64'd{limit};

{wires}
  {design.top} core(
{connections}
  );

  reg [{8 * input_bytes - 1}:0] beats [0:BEATS - 1];
  reg [{ports["m_axis_tdata"][1] - 1}:0] expected [0:IMAGES - 1];
  initial $readmemh("input.hex", beats);
  initial $readmemh("expected.hex", expected);

  reg clock = 0;
  reg [63:0] cycle = 0;
  integer sent = 0, received = 0;
  always #5 clock = !clock;
  assign clk = clock;
  assign rst = cycle < 2;
{_loading(design)}
  assign s_axis_tvalid = loaded && sent < BEATS;
  assign s_axis_tdata = s_axis_tvalid ? beats[sent] : 0;
  assign s_axis_tlast = {lasts};{keeping}
  assign m_axis_tready = 1;

  always @(posedge clk) begin
    cycle <= cycle + 1;
    if (s_axis_tvalid && s_axis_tready) sent <= sent + 1;
    if (!rst && m_axis_tvalid) begin
      if (m_axis_tdata !== expected[received])
        $fatal(1, "FAIL: image %0d gave %h, not %h", received, m_axis_tdata, expected[received]);
      received <= received + 1;
    end
    if (received == IMAGES) begin
      $display("PASS: %0d images in %0d cycles", IMAGES, cycle);
      $finish;
    end
    if (cycle > CYCLE_LIMIT) $fatal(1, "FAIL: no result for image %0d", received);
  end
endmodule
"""
