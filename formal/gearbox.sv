// An image starts a new input beat, and a row a new output beat. Spare lanes may hold anything.
module gearbox #(
    parameter VALUES = 1, BITS = 1, HEIGHT = 1, WIDTH = 1, CHANNELS = 1, PIXELS = 1
) (
    input clk, rst, i_valid, o_room, input [VALUES*BITS-1:0] i_payload
);
  localparam ROW = WIDTH * CHANNELS, IMAGE = HEIGHT * ROW, LANES = PIXELS * CHANNELS;
  localparam MOST = LANES - 1 + 2 * VALUES;
  wire i_ready, o_valid;
  wire [LANES*BITS-1:0] o_payload;
  block dut (.*);

  // The values that are still to come, of the image going in and of the row coming out.
  reg [$clog2(IMAGE+1)-1:0] of_image = IMAGE, of_row = ROW;
  wire taken = i_valid && i_ready;
  wire [$clog2(VALUES+1)-1:0] puts = !taken ? 0 : of_image < VALUES ? of_image : VALUES;
  wire [$clog2(LANES+1)-1:0] needs = of_row < LANES ? of_row : LANES, gets = o_valid ? needs : 0;
  always @(posedge clk) begin
    of_image <= rst || of_image == puts ? IMAGE : of_image - puts;
    of_row <= rst || of_row == gets ? ROW : of_row - gets;
  end

  wire [$clog2(MOST+VALUES+1)-1:0] owed;
  wire [$clog2(VALUES+1)-1:0] fresh;
  wire had_room, refused;
  queue #(BITS, VALUES, LANES, MOST) values (clk, rst, puts, i_payload, gets, o_payload, owed);
  ago #(1, $clog2(VALUES + 1)) last (clk, rst, puts, fresh);
  ago #(2, 2) earlier (clk, rst, {o_room, o_room && !i_ready}, {had_room, refused});
  always @* begin
    on_time: assert (o_valid == (had_room && owed - fresh >= needs));
    never_idles: assert (o_valid || !refused);
    ends_an_image: cover (of_image == puts);
  end
endmodule
