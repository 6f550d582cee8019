// `finished` and its result stay until `clear`, and `finished` is low after `clear` or a reset.
module hand_over (input clk, rst, finished, malformed, m_axis_tready, input [31:0] decision);
  wire m_axis_tvalid, m_axis_tlast, restart, clear, source_kept, kept, was_finished, could_take;
  wire [31:0] m_axis_tdata, result = {malformed, decision[30:0]};
  block dut (.*);

  reg was_reset = 1, was_cleared = 0;
  always @(posedge clk) {was_reset, was_cleared} <= {rst, clear};
  offer #(32) in (clk, rst, finished, clear, result, source_kept);
  always @* assume (source_kept && !(finished && (was_reset || was_cleared)));

  wire [1:0] owed;
  wire was_valid;
  ago #(1, 3) last (
      clk, rst, {finished, finished && !m_axis_tvalid, m_axis_tvalid},
      {was_finished, could_take, was_valid}
  );
  queue #(32, 1, 1, 2) results (
      clk, rst, finished && !was_finished, result,
      m_axis_tvalid && m_axis_tready, m_axis_tdata, owed
  );
  offer #(32) out (clk, rst, m_axis_tvalid, m_axis_tready, m_axis_tdata, kept);
  always @* begin
    holds: assert (kept && m_axis_tlast);
    on_time: assert ((m_axis_tvalid && !was_valid) == could_take);
    restarts: assert (restart == could_take && clear == (restart || was_reset));
    backs_up: cover (owed == 2);
  end
endmodule
