// What the property modules share. In all of them every input is free in every cycle, `rst`
// included, and a register without a starting value may start with any.

// `value` as it was `CYCLES` cycles ago, or 0 if a reset came between.
module ago #(parameter CYCLES = 1, BITS = 1) (
    input clk, rst, input [BITS-1:0] value, output [BITS-1:0] past
);
  reg [CYCLES*BITS-1:0] line = 0;
  always @(posedge clk) line <= rst ? 0 : {line, value};
  assign past = line[CYCLES*BITS-1 -: BITS];
endmodule

// `kept` is low when a stream withdraws or changes an offer that was not taken.
module offer #(parameter BITS = 1) (
    input clk, rst, valid, ready, input [BITS-1:0] payload, output kept
);
  reg waiting = 0;
  reg [BITS-1:0] offered;
  always @(posedge clk) {waiting, offered} <= {valid && !ready && !rst, payload};
  assign kept = !waiting || valid && payload == offered;
endmodule

// Each cycle `puts` values go in and `gets` come out, lowest first, and `owed` are inside. The
// solver picks a value to follow, so `in_order` holds for every one.
module queue #(parameter BITS = 1, PUTS = 1, GETS = 1, MOST = 1) (
    input clk, rst,
    input [$clog2(PUTS+1)-1:0] puts, input [PUTS*BITS-1:0] put,
    input [$clog2(GETS+1)-1:0] gets, input [GETS*BITS-1:0] got,
    output reg [$clog2(MOST+PUTS+1)-1:0] owed = 0
);
  (* anyseq *) wire [$clog2(PUTS+1)-1:0] pick;
  reg following = 0;
  reg [$clog2(MOST+PUTS+1)-1:0] ahead = 0;
  reg [BITS-1:0] value = 0;
  wire leaves = following && ahead < gets;
  wire [BITS-1:0] left = got >> ahead * BITS;
  always @(posedge clk) begin
    owed <= owed + puts - gets;
    if (following) ahead <= ahead - gets;
    else if (pick < puts) begin
      following <= 1;
      ahead <= owed - gets + pick;
      value <= put >> pick * BITS;
    end
    if (rst || leaves) {following, ahead, value} <= 0;
    if (rst) owed <= 0;
  end
  always @* begin
    nothing_extra: assert (gets <= owed);
    no_overflow: assert (owed <= MOST);
    in_order: assert (!leaves || left == value);
    delivers: cover (leaves);
  end
endmodule

// Terminate Delta as docs/semantics.md defines it. `counts` and `potentials` are those of a tick
// that `ends` in this cycle, and the block's answer is due `LATENCY` cycles later.
module verdict #(
    parameter CLASSES = 2, COUNT = 2, POTENTIAL = 2, DELTA = 1, MAX_TICKS = 2, LATENCY = 1
) (
    input clk, rst, ends,
    input [CLASSES*COUNT-1:0] counts, input [CLASSES*POTENTIAL-1:0] potentials,
    input decided, input [31:0] result
);
  // One class beats all others, and it leads if it is `DELTA` ahead of each.
  reg [$clog2(CLASSES)-1:0] best;
  reg leads, beats_all, leads_all;
  reg [COUNT-1:0] mine, theirs;
  reg signed [POTENTIAL-1:0] high, low;
  integer a, b;
  always @* begin
    {best, leads} = 0;
    for (a = 0; a < CLASSES; a++) begin
      {beats_all, leads_all} = 2'b11;
      for (b = 0; b < CLASSES; b++) begin
        {mine, high} = {counts[a*COUNT +: COUNT], potentials[a*POTENTIAL +: POTENTIAL]};
        {theirs, low} = {counts[b*COUNT +: COUNT], potentials[b*POTENTIAL +: POTENTIAL]};
        if (a != b) begin
          beats_all &= mine != theirs ? mine > theirs : high != low ? high > low : a < b;
          leads_all &= mine >= theirs + DELTA;
        end
      end
      if (beats_all) {best, leads} = {a[$clog2(CLASSES)-1:0], leads_all};
    end
  end

  wire ended, led;
  wire [$clog2(CLASSES)-1:0] was_best;
  ago #(LATENCY - 1, $bits(best) + 2) later (clk, rst, {ends, leads, best}, {ended, led, was_best});

  reg stopped = 0, by_delta = 0;
  reg [$clog2(CLASSES)-1:0] label = 0;
  reg [$clog2(MAX_TICKS+1)-1:0] ticks = 0;
  always @(posedge clk) begin
    if (ended && !stopped) begin
      ticks <= ticks + 1;
      if (led || ticks + 1 == MAX_TICKS) {stopped, label, by_delta} <= {1'b1, was_best, led};
    end
    if (rst) {stopped, label, by_delta, ticks} <= 0;
  end
  always @* begin
    on_time: assert (decided == stopped);
    by_max_ticks: assert (decided || ticks < MAX_TICKS);
    right_class: assert (!decided || result[15:0] == label);
    right_ticks: assert (!decided || result[29:16] == ticks);
    right_reason: assert (!decided || result[30] == by_delta);
    stops_early: cover (decided && ticks < MAX_TICKS && label == CLASSES - 1);
    runs_out: cover (decided && !by_delta);
  end
endmodule
