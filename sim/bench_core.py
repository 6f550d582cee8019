"""The whole core through its AXI4-Stream ports, with every layer's spikes watched."""

import logging
import random

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource
from episodes import extreme_frames
from harness import PERIOD_NS, Job, pauses, record, reset, start_clock
from player import only_results

from hwgen.identity import network_identity
from hwgen.network import INPUT
from hwgen.ports import unpack_result
from hwgen.verify.compare import compare
from hwgen.verify.probe import read_trace

QUIET_CYCLES = 100
FIFO_BEATS = 17
SETTLING_CYCLES = 5


class Core:
    def __init__(self, dut):
        job = Job.load()
        self.dut, self.design, self.codes = dut, job.design, job.codes
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, dut.rst)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst)

    async def start(self):
        start_clock(self.dut)
        self.dut.s_load_tvalid.value = 0
        await reset(self.dut, 2)
        if self.design.boots_from_flash:
            await self.load(self.design.boot_beats)
        self.records = record(self.dut)
        return self

    async def load(self, beats):
        for byte, last in beats.tolist():
            self.dut.s_load_tdata.value, self.dut.s_load_tlast.value = byte, last
            self.dut.s_load_tvalid.value = 1
            await RisingEdge(self.dut.clk)
        self.dut.s_load_tvalid.value = 0
        await ClockCycles(self.dut.clk, SETTLING_CYCLES)
        assert self.dut.network_id.value == network_identity(self.design.network)

    async def exchange(self, frames):
        """Send `frames`, wait for as many results, and see that no more come."""
        for frame in frames:
            self.source.send_nowait(frame)
        patience_ns = 10 * (self.design.cycle_limit + sum(map(len, frames))) * PERIOD_NS
        for _ in frames:
            await with_timeout(self.sink.recv(), patience_ns, "ns")
        # An event core decides before a recording's end, and must still take the rest.
        await with_timeout(self.source.wait(), patience_ns, "ns")
        await ClockCycles(self.dut.clk, QUIET_CYCLES)
        assert self.sink.empty(), "a result came for no frame"
        return read_trace(self.design, bytes(self.records))

    def check(self, codes, trace):
        mismatches = compare(self.design, codes, trace)
        assert not mismatches, "\n".join(map(str, mismatches))

    async def classify(self, codes):
        trace = await self.exchange([image.tobytes() for image in codes])
        self.check(codes, trace)
        return trace


@cocotb.test()
@cocotb.parametrize((("gaps", "stalls"), [(0, 0), (0.6, 0.8)]))
async def core_matches_golden_model(dut, gaps, stalls):
    core = await Core(dut).start()
    core.source.set_pause_generator(pauses(gaps))
    core.sink.set_pause_generator(pauses(stalls, longest=500))
    await core.classify(core.codes)


@cocotb.test()
async def extreme_images_end_within_the_bound(dut):
    core = await Core(dut).start()
    trace = await core.classify(np.stack(extreme_frames(core.design.network)))
    gaps = np.diff([trace.started[0], *trace.finished])
    assert gaps.max() <= core.design.cycle_limit


@cocotb.test()
async def a_stalled_output_stalls_the_input_and_loses_nothing(dut):
    core = await Core(dut).start()
    # More than the result register, the image store and the FIFOs before it can hold.
    design, pixels = core.design, core.design.taps[INPUT]
    queued = FIFO_BEATS * (design.plan.input_bytes + pixels.pixels * pixels.shape.channels)
    count = 4 + min(FIFO_BEATS, queued // pixels.shape.size + 1)
    core.sink.pause = True
    classifying = cocotb.start_soon(core.classify(core.codes[[0] * count]))
    await with_timeout(RisingEdge(dut.m_axis_tvalid), core.design.cycle_limit * PERIOD_NS, "ns")
    await RisingEdge(dut.clk)
    word = dut.m_axis_tdata.value
    for _ in range(QUIET_CYCLES + count * (design.input_beats + pixels.beats)):
        await RisingEdge(dut.clk)
        assert dut.m_axis_tvalid.value
        assert dut.m_axis_tdata.value == word
    assert dut.s_axis_tvalid.value and not dut.s_axis_tready.value
    core.sink.pause = False
    await classifying


@cocotb.test()
async def a_malformed_frame_is_flagged_and_the_next_is_right(dut):
    core = await Core(dut).start()
    good, beat = core.codes[0].tobytes(), core.design.plan.input_bytes
    holed = AxiStreamFrame(good, tkeep=[0] + [1] * (len(good) - 1))
    wrong = [good[:-beat], good[:-1], good + bytes(1), good + bytes(beat), good * 2 + good[:1]]
    bad = [holed, *(frame for frame in wrong if frame)]
    trace = await core.exchange([frame for spoilt in bad for frame in (spoilt, good)])
    assert [unpack_result(word)[1] for word in trace.words] == [True, False] * len(bad)
    core.check(core.codes[[0] * len(bad)], only_results(trace, range(1, len(trace.words), 2)))


@cocotb.test()
async def reset_in_the_middle_leaves_no_trace(dut):
    core = await Core(dut).start()
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
    core.source.send_nowait(core.codes[-1].tobytes())
    beats = core.codes[-1].nbytes // core.design.input_bytes
    await ClockCycles(dut.clk, random.randint(1, 3 * beats + 60))
    await reset(dut)
    # The layers, and so the taps, see reset a cycle late.
    await ClockCycles(dut.clk, 2)
    core.sink.clear()
    core.records.clear()
    await core.classify(core.codes[:1])
