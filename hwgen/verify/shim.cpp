// Clocks the probe around a core, and hands its records to Python, which does all the checking.
#include <cstdint>
#include <cstring>
#include <string>

#include "Vprobe.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

static thread_local std::string records;

// Sends `images` frames of `beats` beats, each as soon as the core takes it if `back_to_back`, and
// otherwise once the core is idle. Gives up when `patience` cycles pass with no result.
extern "C" const char *run(const uint8_t *data, uint64_t images, uint64_t beats,
                           uint64_t input_bytes, uint64_t last_keep, uint64_t back_to_back,
                           uint64_t patience, uint64_t record_bytes, const char *vcd,
                           uint64_t *size) {
  VerilatedContext context;
  context.threads(1);
  context.traceEverOn(vcd);
  Vprobe probe(&context);
#if VM_TRACE
  VerilatedVcdC waves;
  probe.trace(&waves, 99);
  waves.open(vcd);
#endif
  auto half_cycle = [&](bool clk) {
    probe.clk = clk;
    probe.eval();
#if VM_TRACE
    waves.dump(context.time());
#endif
    context.timeInc(5000);
  };

  records.clear();
  probe.rst = probe.m_axis_tready = 1;
  probe.s_axis_tvalid = 0;
  half_cycle(0);
  half_cycle(1);
  probe.rst = 0;
  // A few quiet cycles let a reset or a restart pass, so that the core is idle for certain.
  const uint64_t settling = 4;
  for (uint64_t sent = 0, results = 0, waited = 0; results < images && waited < patience;) {
    bool starts = sent % beats == 0, last = sent % beats == beats - 1;
    bool idle = sent / beats == results && waited >= settling;
    probe.s_axis_tvalid = sent < images * beats && (!starts || idle || (back_to_back && sent));
    if (probe.s_axis_tvalid) {
      std::memcpy(&probe.s_axis_tdata, data + sent * input_bytes, input_bytes);
      probe.s_axis_tkeep = last ? last_keep : (uint64_t{1} << input_bytes) - 1;
      probe.s_axis_tlast = last;
    }
    half_cycle(0);
    if (probe.notable) records.append(reinterpret_cast<char *>(&probe.record), record_bytes);
    sent += probe.s_axis_tvalid && probe.s_axis_tready;
    results += probe.m_axis_tvalid;
    waited = probe.m_axis_tvalid ? 0 : waited + 1;
    half_cycle(1);
  }
  probe.final();
  *size = records.size();
  return records.data();
}
