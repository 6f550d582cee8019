"""A core with an event input, through its AXI4-Stream ports."""

import cocotb
import numpy as np
from bench_core import (
    QUIET_CYCLES,
    Core,
    core_matches_golden_model,  # noqa: F401
    reset_in_the_middle_leaves_no_trace,  # noqa: F401
)
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from episodes import every_input, extreme_frames
from harness import PERIOD_NS

from hwgen.beats import pack_events, recordings_of
from hwgen.evaluate import classify
from hwgen.network import INPUT
from hwgen.ports import pack_result

BURST = 300


async def offer(dut, beats):
    """Send beats without a `tlast`, and count the cycles that this takes."""
    cycles, dut.s_axis_tlast.value = 0, 0
    for beat in beats.tolist():
        dut.s_axis_tvalid.value, dut.s_axis_tdata.value = 1, beat
        while True:
            await RisingEdge(dut.clk)
            cycles += 1
            if dut.s_axis_tready.value:
                break
    dut.s_axis_tvalid.value = 0
    return cycles


@cocotb.test()
async def extreme_images_end_within_the_bound(dut):
    core = await Core(dut).start()
    frames = extreme_frames(core.design.network)
    trace = await core.classify(recordings_of(frames))
    gaps = np.diff([trace.started[0], *trace.finished])
    assert gaps.max() <= core.design.cycle_limit + len(frames[0])


@cocotb.test()
async def a_burst_goes_in_at_an_event_a_cycle_and_time_alone_decides(dut):
    core = await Core(dut).start()
    design, network = core.design, core.design.network
    patience_ns = (design.cycle_limit + BURST) * PERIOD_NS
    one_tick = every_input(network, 1)
    burst = np.random.default_rng(0).choice(one_tick[: len(one_tick) // 2 + 1], BURST)
    await with_timeout(offer(dut, burst[:3]), patience_ns, "ns")
    assert await with_timeout(offer(dut, burst[3:]), patience_ns, "ns") == BURST - 3
    await ClockCycles(dut.clk, QUIET_CYCLES)
    assert dut.idle.value and not dut.m_axis_tvalid.value and core.sink.empty()

    [result] = classify(network, recordings_of([burst])).results
    deciding = result.ticks * network.binning.tick_us
    core.sink.pause = True
    for time, decides in (deciding - 1, False), (deciding, True):
        await with_timeout(offer(dut, pack_events(time, time_only=1)), patience_ns, "ns")
        await with_timeout(RisingEdge(dut.idle), patience_ns, "ns")
        await RisingEdge(dut.clk)
        assert dut.m_axis_tvalid.value == decides
    assert dut.m_axis_tdata.value == pack_result(result)


@cocotb.test()
async def a_stalled_output_stalls_the_input_and_loses_nothing(dut):
    core = await Core(dut).start()
    design = core.design
    # One result waits on the port and one behind it, and two beats of the next fit the input.
    codes = recordings_of([core.codes[0], core.codes[-1], every_input(design.network, 2)[:9]] * 2)
    core.sink.pause = True
    classifying = cocotb.start_soon(core.classify(codes))
    patience = design.cycle_limit + len(codes[0])
    await with_timeout(RisingEdge(dut.m_axis_tvalid), patience * PERIOD_NS, "ns")
    await RisingEdge(dut.clk)
    word = dut.m_axis_tdata.value
    for _ in range(sum(map(len, codes[:2])) + 10 * (design.taps[INPUT].beats + QUIET_CYCLES)):
        await RisingEdge(dut.clk)
        assert dut.m_axis_tvalid.value
        assert dut.m_axis_tdata.value == word
    assert dut.s_axis_tvalid.value and not core.source.idle()
    core.sink.pause = False
    await classifying
