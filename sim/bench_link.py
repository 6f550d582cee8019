"""The core behind the board's serial bridge, driven bit by bit."""

import logging

import cocotb
from cocotb.triggers import with_timeout
from cocotbext.uart import UartSink, UartSource
from harness import PERIOD_NS, Job, reset, start_clock

from hwgen.board.bridge import END_MARK
from hwgen.coding import CODE_MAX
from hwgen.evaluate import classify
from hwgen.ports import RESULT_BYTES, unpack_result

CYCLES_PER_BIT = 10
CLOCK_HZ = 10**9 // PERIOD_NS
BAUD = CLOCK_HZ // CYCLES_PER_BIT


@cocotb.test()
async def images_go_in_and_results_come_out(dut):
    job = Job.load()
    logging.getLogger("cocotb.rx").setLevel(logging.WARNING)
    source, sink = UartSource(dut.rx, baud=BAUD), UartSink(dut.tx, baud=BAUD)
    start_clock(dut)
    await reset(dut, 4)

    async def ask(frame):
        await source.write(frame + bytes([END_MARK]))
        await source.wait()
        answer = bytearray()
        while len(answer) < RESULT_BYTES:
            answer += await with_timeout(sink.read(1), job.design.cycle_limit * PERIOD_NS, "ns")
        return unpack_result(int.from_bytes(answer, "little"))

    codes = job.codes.clip(-CODE_MAX)
    for image, expected in zip(codes, classify(job.design.network, codes).results, strict=True):
        _, malformed = await ask(image.tobytes() + b"\1")
        assert malformed
        assert await ask(image.tobytes()) == (expected, False)
