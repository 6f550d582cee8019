// Plays script.txt into the probe, and prints the probe's records. sim/player.py has the format.
`timescale 1ns / 1ps
module player;
  parameter BYTES = 1, RECORD_BYTES = 1, PATIENCE = 1;
  // After the last result, so that one more would show.
  localparam QUIET_CYCLES = 24;

  reg clk = 0, rst = 1, offering = 0, loads = 0, last = 0, ready = 0;
  reg [BYTES - 1:0] keep = 0;
  reg [8 * BYTES - 1:0] data = 0;
  wire room, valid, result_last, notable;
  wire [31:0] result, network_id;
  wire [8 * RECORD_BYTES - 1:0] record;
  probe probe(
    .clk, .rst, .record, .notable, .network_id,
    .s_axis_tvalid(offering && !loads), .s_axis_tready(room),
    .s_axis_tdata(data), .s_axis_tkeep(keep), .s_axis_tlast(last),
    .s_load_tvalid(offering && loads), .s_load_tdata(data[7:0]), .s_load_tlast(last),
    .m_axis_tvalid(valid), .m_axis_tready(ready), .m_axis_tdata(result), .m_axis_tlast(result_last)
  );
  always #5 clk = !clk;

  integer script, unused, beats, results, cut, reset_cycles, stalls[];
  integer cycle, read, given, held, waited, quiet, after, gap;
  reg [9 * BYTES + 1:0] beat;
  reg [32:0] shown;
  reg pending, taken;
  string ending;

  task read_beat;
    pending = read < beats;
    if (pending) unused = $fscanf(script, "%d %d %h", after, gap, beat);
    read += pending;
  endtask

  task watch;
    // The layers, and so the taps, see a reset a cycle late.
    if (cycle > 0 && notable) $display("%h", record);
    if (^{room, valid, notable} === 1'bx) ending = "unknown";
    else if (held > 0 && {valid, result_last, result} !== {1'b1, shown}) ending = "withdrawn";
    else if (cycle == 0 && valid) ending = "kept";
    shown = {result_last, result};
    taken = offering && (loads || room);
    given += valid && ready;
    held = valid && !ready ? held + 1 : 0;
    waited = valid || taken ? 0 : waited + 1;
    if (taken) read_beat;
  endtask

  task drive;
    if (pending && given >= after && gap == 0) {offering, loads, last, keep, data} <= {1'b1, beat};
    // What lies on the bus between beats must not matter.
    else {offering, loads, last, keep, data} <= {2'b00, ~beat[9 * BYTES:0]};
    if (pending && given >= after && gap > 0) begin
      gap--;
      waited = 0;
    end
    ready <= given >= results || held >= stalls[given];
  endtask

  initial begin
    script = $fopen("script.txt", "r");
    @(posedge clk);
    while ($fscanf(script, "%d %d %d %d", beats, results, cut, reset_cycles) == 4) begin
      stalls = new[results];
      for (given = 0; given < results; given++) begin
        unused = $fscanf(script, "%d", held);
        stalls[given] = held;
      end
      {read, given, held, waited, quiet} = 0;
      ending = "";
      read_beat;
      {rst, offering} <= 0;
      for (cycle = 0; ending == ""; cycle++) begin
        @(posedge clk);
        watch;
        drive;
        quiet += !pending && given >= results;
        if (ending != "");
        // A core that answers for ever keeps `waited` at 0.
        else if (quiet > QUIET_CYCLES || given > results) ending = "done";
        else if (cycle + 1 == cut) ending = "cut";
        else if (waited > PATIENCE) ending = "hang";
      end
      $display("end %0s %0d %h", ending, cycle, network_id);
      if (ending != "done" && ending != "cut") $finish(0);
      while (pending) read_beat;
      // A sender that is reset with the core still offers its beat in the first cycle.
      rst <= 1;
      repeat (reset_cycles) @(posedge clk) offering <= 0;
    end
    $finish(0);
  end
endmodule
