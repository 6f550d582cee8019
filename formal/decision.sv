// Nothing is assumed: beats come at any time, also after the decision.
module decision #(
    parameter LANES = 2, PASSES = 1, POTENTIAL = 2, DELTA = 1, MAX_TICKS = 2, LATENCY = 5
) (
    input clk, rst, i_valid, o_ready, input [LANES*(POTENTIAL+1)-1:0] i_payload
);
  localparam CLASSES = LANES * PASSES, COUNT = $clog2(MAX_TICKS + 1);
  wire i_room, o_valid;
  wire [31:0] o_payload;
  block dut (.*);

  reg [$clog2(PASSES+1)-1:0] pass = 0;
  wire ends = i_valid && pass == PASSES - 1;
  always @(posedge clk) pass <= rst || ends ? 0 : pass + i_valid;

  wire [CLASSES*COUNT-1:0] counts;
  wire [CLASSES*POTENTIAL-1:0] potentials;
  for (genvar n = 0; n < CLASSES; n++) begin
    wire [POTENTIAL:0] neuron = i_payload[n % LANES * (POTENTIAL + 1) +: POTENTIAL + 1];
    wire here = i_valid && pass == n / LANES;
    reg [COUNT-1:0] count = 0;
    reg [POTENTIAL-1:0] potential = 0;
    assign counts[n*COUNT +: COUNT] = count + (here && neuron[POTENTIAL]);
    assign potentials[n*POTENTIAL +: POTENTIAL] = here ? neuron : potential;
    always @(posedge clk) count <= rst ? 0 : counts[n*COUNT +: COUNT];
    always @(posedge clk) potential <= potentials[n*POTENTIAL +: POTENTIAL];
  end
  verdict #(CLASSES, COUNT, POTENTIAL, DELTA, MAX_TICKS, LATENCY) rule (
      clk, rst, ends, counts, potentials, o_valid, o_payload
  );
  always @* never_stalls: assert (i_room);
endmodule
