// A neuron comes at most every other cycle, with any count of earlier spikes.
module serial_decision #(
    parameter CLASSES = 2, COUNT = 1, POTENTIAL = 2, DELTA = 1, MAX_TICKS = 2
) (
    input clk, rst, valid, input [COUNT:0] key, input [POTENTIAL-1:0] potential
);
  wire decided, was_valid;
  wire [31:0] result;
  block dut (.*, .write(49'b0));

  ago last (clk, rst, valid, was_valid);
  always @* assume (!(valid && was_valid));

  reg [$clog2(CLASSES)-1:0] neuron = 0;
  wire ends = valid && neuron == CLASSES - 1;
  always @(posedge clk) neuron <= rst || ends ? 0 : neuron + valid;

  wire [CLASSES*(COUNT+1)-1:0] counts;
  wire [CLASSES*POTENTIAL-1:0] potentials;
  wire [COUNT:0] count = key[COUNT:1] + key[0];
  for (genvar n = 0; n < CLASSES; n++) begin
    reg [COUNT+POTENTIAL:0] held = 0;
    wire [COUNT+POTENTIAL:0] now = valid && neuron == n ? {count, potential} : held;
    always @(posedge clk) held <= now;
    assign {counts[n*(COUNT+1) +: COUNT+1], potentials[n*POTENTIAL +: POTENTIAL]} = now;
  end
  verdict #(CLASSES, COUNT + 1, POTENTIAL, DELTA, MAX_TICKS, 6) rule (
      clk, rst, ends, counts, potentials, decided, result
  );
endmodule
