// Nothing is assumed: frames have any length and any `tkeep`.
module framer #(parameter CODES = 1, BYTES = 1, RATE_BITS = 1, SIGNED = 0) (
    input clk, rst, i_tvalid, i_tlast, o_room, malformed_room,
    input [8*BYTES-1:0] i_tdata, input [BYTES-1:0] i_tkeep
);
  localparam BEATS = (CODES + BYTES - 1) / BYTES, RATE = RATE_BITS + SIGNED, MOST = BEATS + 1;
  wire i_tready, o_valid, malformed_valid, malformed_payload;
  wire [BYTES*RATE-1:0] o_payload;
  block dut (.*);

  // The frame's beats so far. It stops at `BEATS`, where the excess begins.
  reg [$clog2(BEATS+1)-1:0] beat = 0;
  reg spoilt = 0;
  wire [BYTES*RATE-1:0] rates;
  wire [BYTES-1:0] in_image;
  for (genvar n = 0; n < BYTES; n++) begin
    wire signed [7:0] code = i_tkeep[n] ? i_tdata[8*n +: 8] : 0;
    wire [6:0] size = code >= 0 ? code : !SIGNED ? 0 : code == -128 ? 127 : -code;
    assign rates[n*RATE +: RATE] = {code < 0, size[6 -: RATE_BITS]};
    assign in_image[n] = beat * BYTES + n < CODES;
  end
  wire taken = i_tvalid && i_tready, room = o_room && malformed_room;
  wire wrong = spoilt || i_tkeep != in_image || i_tlast != (beat == BEATS - 1);
  always @(posedge clk) begin
    if (taken) {spoilt, beat} <= {wrong, beat + (beat < BEATS)};
    if (rst || taken && i_tlast) {spoilt, beat} <= 0;
  end

  // The last beat of a short frame stands for itself and the zeros after it.
  wire [$clog2(BEATS+1)-1:0] puts = !taken ? 0 : i_tlast ? BEATS - beat : beat < BEATS, fresh;
  wire [BEATS*BYTES*RATE-1:0] filled = rates;
  wire [$clog2(MOST+BEATS+1)-1:0] owed;
  wire had_room, ended, was_wrong;
  queue #(BYTES * RATE, BEATS, 1, MOST) beats (clk, rst, puts, filled, o_valid, o_payload, owed);
  ago #(1, $bits(puts)) last (clk, rst, puts, fresh);
  ago #(2, 3) earlier (clk, rst, {room, taken && i_tlast, wrong}, {had_room, ended, was_wrong});
  always @* begin
    on_time: assert (o_valid == (had_room && owed > fresh));
    one_flag: assert (malformed_valid == ended);
    right_flag: assert (!malformed_valid || malformed_payload == was_wrong);
    needs_room: assert (room || !i_tready);
    takes: assert (i_tready || !room || owed > 0);
    good_frame: cover (malformed_valid && !malformed_payload);
    short_frame: cover (puts == BEATS);
    long_frame: cover (taken && i_tlast && beat == BEATS);
  end
endmodule
