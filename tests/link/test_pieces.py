import pytest
from amaranth.sim import Simulator

from hwgen.beats import pack_events
from hwgen.link.pieces import Pieces
from hwgen.link.protocol import NO_RESULT, cut_recording

RESULT = 0x0201


@pytest.mark.parametrize("decided", [False, True])
def test_a_core_that_has_its_result_gets_no_more_events(decided):
    beats = pack_events(list(range(150)))
    (first, second), dut, fed, words = cut_recording(beats, 7), Pieces(), [], []

    async def host(ctx):
        for port in dut.s_axis.tready, dut.o.tready, dut.idle:
            ctx.set(port, 1)
        ctx.set(dut.m_axis.tdata, RESULT)
        for piece in first, second:
            left = list(piece)
            for _ in range(3 * len(piece)):
                ctx.set(dut.i.tvalid, sends := bool(left and ctx.get(dut.i.tready)))
                ctx.set(dut.i.tlast, len(left) == 1)
                ctx.set(dut.i.tdata, left.pop(0) if sends else 0)
                for stream, seen in (dut.s_axis, fed), (dut.o, words):
                    seen += [ctx.get(stream.tdata)] * ctx.get(stream.tvalid)
                await ctx.tick()
            ctx.set(dut.m_axis.tvalid, decided)

    sim = Simulator(dut)
    sim.add_clock(1e-8)
    sim.add_testbench(host)
    sim.run()
    assert words == [NO_RESULT | 1, RESULT if decided else NO_RESULT | 2]
    # Each piece starts with a header of one beat.
    assert fed == beats[: len(first) // beats.itemsize - 1 if decided else None].tolist()
