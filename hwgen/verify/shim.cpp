// Clocks the probe around a core. Input beats come on standard input, and the probe's records go
// to standard output, for Python to check.
//
// Arguments: FRAMES INPUT_BYTES LAST_KEEP BACK_TO_BACK PATIENCE RECORD_BYTES LOAD_BEATS [VCD]
// The input starts with each frame's count of beats, in 8 bytes, and then LOAD_BEATS pairs of bytes
// for s_load: tdata and tlast. A frame goes in as soon as the core takes it if BACK_TO_BACK, and
// otherwise once the core is idle. The run ends early when PATIENCE cycles pass in which the core
// takes no beat and gives no result.
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "Vprobe.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

int main(int, char **argv) {
  auto next = [&] { return std::stoull(*++argv); };
  const uint64_t frames = next(), input_bytes = next(), last_keep = next();
  const uint64_t back_to_back = next(), patience = next(), record_bytes = next();
  const uint64_t load_beats = next();
  std::vector<uint64_t> beats(frames);
  if (std::fread(beats.data(), sizeof beats[0], frames, stdin) != frames) return 1;
  VerilatedContext context;
  context.threads(1);
  context.traceEverOn(VM_TRACE);
  Vprobe probe(&context);
#if VM_TRACE
  VerilatedVcdC waves;
  probe.trace(&waves, 99);
  waves.open(*++argv);
#endif
  auto half_cycle = [&](bool clk) {
    probe.clk = clk;
    probe.eval();
#if VM_TRACE
    waves.dump(context.time());
#endif
    context.timeInc(5000);
  };

  probe.rst = probe.m_axis_tready = 1;
  probe.s_axis_tvalid = probe.s_load_tvalid = 0;
  half_cycle(0);
  half_cycle(1);
  probe.rst = 0;
  for (uint64_t beat = 0; beat < load_beats; ++beat) {
    probe.s_load_tvalid = 1;
    probe.s_load_tdata = std::getchar();
    probe.s_load_tlast = std::getchar();
    half_cycle(0);
    half_cycle(1);
  }
  probe.s_load_tvalid = 0;
  // A few quiet cycles let a reset or a restart pass, so that the core is idle for certain.
  const uint64_t settling = 4;
  for (uint64_t sent = 0, beat = 0, results = 0, waited = 0; results < frames && waited < patience;) {
    bool idle = sent == results && waited >= settling;
    if (!probe.s_axis_tvalid && sent < frames && (beat || idle || (back_to_back && sent))) {
      if (std::fread(&probe.s_axis_tdata, input_bytes, 1, stdin) != 1) return 1;
      probe.s_axis_tvalid = 1;
      probe.s_axis_tlast = beat == beats[sent] - 1;
      probe.s_axis_tkeep = probe.s_axis_tlast ? last_keep : (uint64_t{1} << input_bytes) - 1;
    }
    half_cycle(0);
    if (probe.notable) std::fwrite(&probe.record, record_bytes, 1, stdout);
    bool taken = probe.s_axis_tvalid && probe.s_axis_tready;
    results += probe.m_axis_tvalid && probe.m_axis_tlast;
    waited = probe.m_axis_tvalid || taken ? 0 : waited + 1;
    half_cycle(1);
    if (taken) {
      probe.s_axis_tvalid = 0;
      sent += probe.s_axis_tlast;
      beat = probe.s_axis_tlast ? 0 : beat + 1;
    }
  }
  probe.final();
}
