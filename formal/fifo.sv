// The head of the pipe starts a beat only if there is room, or was a cycle ago.
module fifo #(parameter BITS = 1, IN_FLIGHT = 1, ROWS = 8) (
    input clk, rst, start, o_ready, input [BITS-1:0] i_payload
);
  wire i_valid, i_room, o_valid, had_room, arrived, kept;
  wire [BITS-1:0] o_payload;
  block dut (.*);

  ago paced (clk, rst, i_room, had_room);
  ago #(IN_FLIGHT) pipe (clk, rst, start, i_valid);
  always @* assume (!start || i_room || had_room);

  wire [$clog2(ROWS+2)-1:0] owed;
  wire was_busy;
  queue #(BITS, 1, 1, ROWS) beats (
      clk, rst, i_valid, i_payload, o_valid && o_ready, o_payload, owed
  );
  offer #(BITS) out (clk, rst, o_valid, o_ready, o_payload, kept);
  ago fresh (clk, rst, i_valid, arrived);
  ago #(2) news (clk, rst, owed != 0, was_busy);
  always @* begin
    holds: assert (kept);
    on_time: assert (o_valid == (owed > arrived));
    makes_room: assert (i_room || was_busy);
    fills: cover (owed == ROWS);
  end
endmodule
