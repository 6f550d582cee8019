"""A self-checking Verilog testbench and its vectors, which need no Python."""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from hwgen.continuous import all_results
from hwgen.design import Design
from hwgen.ports import Stream, pack_result, stream_of
from hwgen.verify.stimulus import patterns

LOADS = "load.hex"
_IMAGES = 3
# The testbench runs on for these, in which no further result may come.
_QUIET_CYCLES = 32


def testbench_files(design: Design) -> dict[str, str]:
    codes = patterns(design.network, _IMAGES)
    sent = stream_of(codes, design.input_bytes)
    results, owners = all_results(design.network, codes)
    highest_first = np.flip(sent.beats, axis=1)
    loads = "".join(f"{last}{byte:02x}\n" for byte, last in design.boot_beats.tolist())
    return ({LOADS: loads} if design.loadable else {}) | {
        "testbench.v": _testbench(design, sent, np.bincount(owners).tolist()),
        "input.hex": "".join(f"{beat.tobytes().hex()}\n" for beat in highest_first),
        "expected.hex": "".join(f"{pack_result(result):08x}\n" for result in results),
    }


def _loading(design: Design) -> str:
    """Drives `loaded`, and before that `s_load`."""
    if not design.loadable:
        return "  wire loaded = !rst;"
    beats = len(design.boot_beats)
    return f"""  reg [8:0] loads [0:{beats - 1}];
  initial $readmemh("{LOADS}", loads);
  assign s_load_tvalid = !rst && cycle < {beats} + 2;
  assign {{s_load_tlast, s_load_tdata}} = s_load_tvalid ? loads[cycle - 2] : 0;
  wire loaded = !rst && !s_load_tvalid;"""


def _at_last(counter: str, lengths: Iterable[int]) -> str:
    """True while `counter` is at the last beat of one of the frames of these lengths."""
    return " || ".join(f"{counter} == {end - 1}" for end in accumulate(lengths))


def _testbench(design: Design, sent: Stream, answers: list[int]) -> str:
    """`answers` has the count of results for each frame."""
    input_bytes, ports, results = design.input_bytes, design.ports, sum(answers)
    unknown = "\n".join(
        f'      if (^{name} === 1\'bx) $fatal(1, "FAIL: {name} is unknown in cycle %0d", cycle);'
        for name, (direction, _) in ports.items()
        if direction == "output"
    )
    keep = f"s_axis_tlast ? {input_bytes}'h{sent.last_keep:x} : {{{input_bytes}{{1'b1}}}}"
    keeping = f"\n  assign s_axis_tkeep = {keep};" * ("s_axis_tkeep" in ports)
    limit = len(design.boot_beats) + len(sent.beats) + results * design.cycle_limit + _QUIET_CYCLES
    wires = "\n".join(f"  wire [{width - 1}:0] {name};" for name, (_, width) in ports.items())
    connections = ",\n".join(f"    .{name}({name})" for name in ports)
    return f"""`timescale 1ns / 1ps
// Sends the beats of input.hex, and compares the results with expected.hex, the golden model's.
// After reset no output may be X or Z.
module {design.top}_testbench;
  localparam RESULTS = {results}, BEATS = {len(sent.beats)}, QUIET_CYCLES = {_QUIET_CYCLES};
  localparam [63:0] CYCLE_LIMIT = 64'd{limit};

{wires}
  {design.top} core(
{connections}
  );

  reg [{8 * input_bytes - 1}:0] beats [0:BEATS - 1];
  reg [{ports["m_axis_tdata"][1] - 1}:0] expected [0:RESULTS - 1];
  initial $readmemh("input.hex", beats);
  initial $readmemh("expected.hex", expected);

  reg clock = 0;
  reg [63:0] cycle = 0;
  integer sent = 0, received = 0, quiet = 0;
  always #5 clock = !clock;
  assign clk = clock;
  assign rst = cycle < 2;
{_loading(design)}
  assign s_axis_tvalid = loaded && sent < BEATS;
  assign s_axis_tdata = s_axis_tvalid ? beats[sent] : 0;
  assign s_axis_tlast = {_at_last("sent", sent.lengths)};{keeping}
  assign m_axis_tready = 1;
  wire expected_last = {_at_last("received", answers)};

  always @(posedge clk) begin
    cycle <= cycle + 1;
    if (s_axis_tvalid && s_axis_tready) sent <= sent + 1;
    if (!rst) begin
{unknown}
    end
    if (!rst && m_axis_tvalid) begin
      if (received == RESULTS) $fatal(1, "FAIL: a result too many");
      if (m_axis_tlast !== expected_last) $fatal(1, "FAIL: result %0d has a wrong tlast", received);
      if (m_axis_tdata !== expected[received])
        $fatal(1, "FAIL: result %0d gave %h, not %h", received, m_axis_tdata, expected[received]);
      received <= received + 1;
    end
    if (received == RESULTS && sent == BEATS) quiet <= quiet + 1;
    if (quiet == QUIET_CYCLES) begin
      $display("PASS: %0d results in %0d cycles", RESULTS, cycle - QUIET_CYCLES);
      $finish;
    end
    if (cycle > CYCLE_LIMIT)
      $fatal(1, "FAIL: the core hangs after %0d beats and %0d results", sent, received);
  end
endmodule
"""
