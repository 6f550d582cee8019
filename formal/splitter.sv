// The source keeps its offers.
module splitter #(parameter FIELD_BITS = 2, WIDTH = 1, PIECES = 2, FIELDS = 1) (
    input clk, rst, i_valid, o_room, input [FIELDS*FIELD_BITS-1:0] i_payload
);
  localparam EACH = (FIELD_BITS + WIDTH - 1) / WIDTH;
  wire i_ready, o_valid, kept;
  wire [FIELDS*WIDTH-1:0] o_payload;
  block dut (.*);

  offer #(FIELDS * FIELD_BITS) in (clk, rst, i_valid, i_ready, i_payload, kept);
  always @* assume (kept);

  // How many pieces have gone, of the run and of the beat.
  reg [$clog2(PIECES+1)-1:0] of_run = 0, of_beat = 0;
  wire step = i_valid && o_room, ends_run = of_run == PIECES - 1;
  wire ends_beat = ends_run || of_beat == EACH - 1;
  always @(posedge clk) begin
    if (step) of_run <= ends_run ? 0 : of_run + 1;
    if (step) of_beat <= ends_beat ? 0 : of_beat + 1;
    if (rst) {of_run, of_beat} <= 0;
  end

  wire [FIELDS*WIDTH-1:0] piece, expected;
  for (genvar n = 0; n < FIELDS; n++)
    assign piece[n*WIDTH +: WIDTH] = i_payload[n*FIELD_BITS +: FIELD_BITS] >> of_beat * WIDTH;
  wire due, ended;
  ago #(1, FIELDS * WIDTH + 2) later (
      clk, rst, {step, ends_run, piece}, {due, ended, expected}
  );
  always @* begin
    on_time: assert (o_valid == due);
    in_order: assert (!o_valid || o_payload == expected);
    takes_once: assert ((i_valid && i_ready) == (step && ends_beat));
    ends_a_run: cover (o_valid && ended && o_payload != 0);
  end
endmodule
