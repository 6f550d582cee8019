import pytest
from amaranth.sim import Simulator


class SerialBench:
    """Simulates a block, with a host whose bit timing owes nothing to the block's clock."""

    def __init__(self, dut, clock_hz, baud):
        self.dut = dut
        self.clock_hz = clock_hz
        self.bit_seconds = 1 / baud

    async def send(self, ctx, payload, stop_bit=1):
        for byte in payload:
            for bit in (0, *(byte >> place & 1 for place in range(8)), stop_bit):
                ctx.set(self.dut.rx, bit)
                await ctx.delay(self.bit_seconds)
            if not stop_bit:
                ctx.set(self.dut.rx, 1)
                await ctx.delay(self.bit_seconds)

    async def receive(self, ctx):
        await ctx.negedge(self.dut.tx)
        bits = []
        for wait in (0.5, *[1] * 9):
            await ctx.delay(wait * self.bit_seconds)
            bits.append(ctx.get(self.dut.tx))
        assert (bits[0], bits[-1]) == (0, 1)
        return sum(bit << place for place, bit in enumerate(bits[1:-1]))

    def run(self, *testbenches, bytes_long):
        """Run for a fixed time, so that nothing can hang and late extra output is seen."""
        sim = Simulator(self.dut)
        sim.add_clock(1 / self.clock_hz)
        for testbench in testbenches:
            sim.add_testbench(testbench, background=True)
        sim.run_until(10 * bytes_long * self.bit_seconds)


@pytest.fixture
def serial_bench():
    return SerialBench
