// `release`, here `drop`, comes only while `loaded`. It empties the sink too, so the first beat
// after it needs no room.
module images #(parameter BITS = 1, BEATS = 2, PAUSE = 0) (
    input clk, rst, i_valid, o_room, drop, input [BITS-1:0] i_payload
);
  wire i_ready, o_valid, loaded;
  wire [BITS-1:0] o_payload;
  block dut (.*, .\release (drop), .work());
  always @* assume (!drop || loaded);

  // The solver picks the place in an image to follow, so `in_order` holds for every one.
  (* anyconst *) wire [$clog2(BEATS+1)-1:0] place;
  reg [$clog2(2*BEATS+1)-1:0] stored = 0;
  reg [$clog2(BEATS+1)-1:0] next = 0;
  reg [BITS-1:0] older = 0, newer = 0;
  reg replayed = 0, dropped = 0;
  wire taken = i_valid && i_ready, ends = o_valid && next == BEATS - 1;
  wire [$clog2(2*BEATS+1)-1:0] staying = drop ? stored - BEATS : stored;
  always @(posedge clk) begin
    stored <= staying + taken;
    if (o_valid) next <= ends ? 0 : next + 1;
    if (ends) replayed <= 1;
    if (drop) {older, next, replayed, dropped} <= {newer, {$bits(next){1'b0}}, 2'b01};
    if (taken && staying == place) older <= i_payload;
    if (taken && staying == place + BEATS) newer <= i_payload;
    if (rst) {stored, next, replayed, dropped} <= 0;
  end

  wire blocked;
  wire [$clog2(2*BEATS+1)-1:0] had;
  reg [$clog2(PAUSE+2)-1:0] resting = 0;
  always @(posedge clk) resting <= rst || drop ? 0 : ends ? PAUSE : resting - (resting != 0);
  ago #(3) news (clk, rst || drop, !o_room, blocked);
  ago #(2, $bits(stored)) read (clk, rst || drop, stored, had);
  always @* begin
    says_loaded: assert (loaded == (stored >= BEATS));
    takes_two: assert (i_ready == (stored < 2 * BEATS));
    on_time: assert (o_valid == (!blocked && resting == 0 && next < had));
    in_order: assert (!o_valid || next != place || o_payload == older);
    replays_the_next: cover (dropped && replayed && ends && !i_ready && next == place);
  end
endmodule
