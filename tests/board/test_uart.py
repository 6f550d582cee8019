import pytest

from hwgen.board.uart import UartReceiver, UartTransmitter

BAUD = 3_000_000
CLOCKS_HZ = [24e6, 100e6, 110e6, 125e6, 130e6]
PAYLOAD = [0x00, 0xFF, 0x55, 0xAA, 0x80, 0x01, 0x7F, 0xC3]


def received(bench, host):
    """Each byte's value, framing error and cycle."""
    seen = []

    async def watch(ctx):
        cycle = 0
        async for _, _, valid, payload in ctx.tick().sample(bench.dut.o.valid, bench.dut.o.p):
            if valid:
                seen.append((payload.byte, payload.framing_error, cycle))
            cycle += 1

    async def after_idle(ctx):
        await ctx.delay(bench.bit_seconds)
        await host(ctx)

    bench.run(after_idle, watch, bytes_long=len(PAYLOAD) + 1)
    return seen


@pytest.mark.parametrize("clock_hz", CLOCKS_HZ)
@pytest.mark.parametrize("host_error", [-0.02, 0, 0.02])
def test_receives_bytes_back_to_back(serial_bench, clock_hz, host_error):
    bench = serial_bench(UartReceiver(clock_hz, BAUD), clock_hz, BAUD * (1 + host_error))
    seen = received(bench, lambda ctx: bench.send(ctx, PAYLOAD))
    assert [event[:2] for event in seen] == [(byte, 0) for byte in PAYLOAD]
    if not host_error:
        assert 0 <= seen[0][2] - 10.5 * clock_hz / BAUD <= 4


def test_reports_a_framing_error_and_recovers(serial_bench):
    bench = serial_bench(UartReceiver(100e6, BAUD), 100e6, BAUD)

    async def host(ctx):
        await bench.send(ctx, [0x12], stop_bit=0)
        await bench.send(ctx, [0x34])

    assert [event[:2] for event in received(bench, host)] == [(0x12, 1), (0x34, 0)]


@pytest.mark.parametrize(("low_bits", "expected"), [(0.4, []), (35, [(0, 1)])])
def test_a_glitch_is_ignored_and_a_break_is_one_error(serial_bench, low_bits, expected):
    bench = serial_bench(UartReceiver(100e6, BAUD), 100e6, BAUD)

    async def host(ctx):
        for level, bits in ((0, low_bits), (1, 1)):
            ctx.set(bench.dut.rx, level)
            await ctx.delay(bits / BAUD)
        await bench.send(ctx, [0x34])

    assert [event[:2] for event in received(bench, host)] == [*expected, (0x34, 0)]


@pytest.mark.parametrize("clock_hz", CLOCKS_HZ)
@pytest.mark.parametrize("host_error", [-0.02, 0.02])
def test_transmits_at_the_baud_rate(serial_bench, clock_hz, host_error):
    dut = UartTransmitter(clock_hz, BAUD)
    bench = serial_bench(dut, clock_hz, BAUD * (1 + host_error))
    heard, stalls = [], []

    async def source(ctx):
        for byte in PAYLOAD:
            ctx.set(dut.i.p, byte)
            ctx.set(dut.i.valid, 1)
            stalls.append(0)
            while not (await ctx.tick().sample(dut.i.ready))[-1]:
                stalls[-1] += 1
        ctx.set(dut.i.valid, 0)

    async def host(ctx):
        while True:
            heard.append(await bench.receive(ctx))

    bench.run(source, host, bytes_long=len(PAYLOAD) + 2)
    assert heard == PAYLOAD
    assert stalls[1:] == [pytest.approx(10 * clock_hz / BAUD, abs=1)] * (len(PAYLOAD) - 1)
