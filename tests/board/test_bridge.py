import random

import pytest
from amaranth.sim import Simulator

from hwgen.board.bridge import END_MARK, MAX_OWED_ENDS, Tokeniser, UartBridge

CLOCK_HZ = 25e6
BAUD = 3_000_000
CYCLES_PER_BYTE = 10 * CLOCK_HZ / BAUD
QUEUE_DEPTH = 8
DAMAGED = "damaged"


def codes(count, seed=0):
    rng = random.Random(seed)
    return bytes(rng.randint(-127, 127) & 0xFF for _ in range(count))


def marked(*images):
    return b"".join(image + bytes([END_MARK]) for image in images)


class Link:
    """A bridge with a host on one side, and on the other a sink that checks each beat's form."""

    def __init__(self, serial_bench, input_bytes, host_error=0):
        self.dut = UartBridge(input_bytes, CLOCK_HZ, BAUD, QUEUE_DEPTH)
        self.bench = serial_bench(self.dut, CLOCK_HZ, BAUD * (1 + host_error))
        self.input_bytes = input_bytes
        self.last_beat_cycle = None

    def images(self, host, bytes_long, ready=lambda cycle: True):
        """What reached the core: each image's codes, or `DAMAGED`."""
        beats, images = self.dut.beats, []

        async def after_idle(ctx):
            await ctx.delay(self.bench.bit_seconds)
            await host(ctx)

        async def sink(ctx):
            image, stalled, cycle = b"", None, 0
            async for _, _, valid, taken, beat in ctx.tick().sample(
                beats.valid, beats.ready, beats.p
            ):
                assert stalled is None or (valid and beat == stalled)
                stalled = beat if valid and not taken else None
                if valid and taken:
                    count = beat.keep.bit_length()
                    assert beat.keep == 2**count - 1
                    assert beat.last or count == self.input_bytes
                    # `to_bytes` refuses a beat whose unused bytes are not zero.
                    image += beat.data.to_bytes(count, "little") if count else b""
                    if beat.last:
                        images.append(image if count else DAMAGED)
                        image, self.last_beat_cycle = b"", cycle
                cycle += 1
                ctx.set(beats.ready, ready(cycle))

        self.bench.run(after_idle, sink, bytes_long=bytes_long + 3)
        return images

    def images_from(self, payload, **options):
        return self.images(lambda ctx: self.bench.send(ctx, payload), len(payload), **options)


@pytest.mark.parametrize(
    ("input_bytes", "host_error"), [(1, 0.02), (2, -0.02), (4, 0.02), (8, -0.02), (32, 0)]
)
def test_packs_full_and_partial_beats_under_stalls(serial_bench, input_bytes, host_error):
    lengths = [1, input_bytes, input_bytes + 1, 2 * input_bytes - 1, 2 * input_bytes]
    sent = [codes(length, seed) for seed, length in enumerate(lengths)]
    rng = random.Random(1)
    link = Link(serial_bench, input_bytes, host_error)
    assert link.images_from(marked(*sent), ready=lambda _: rng.random() < 0.05) == sent


def test_latency_from_the_end_mark(serial_bench):
    link = Link(serial_bench, 4)
    assert link.images_from(marked(b"abcde")) == [b"abcde"]
    assert 0 < link.last_beat_cycle - (1 + 59.5) * CLOCK_HZ / BAUD <= 12


def test_ignores_lone_end_marks(serial_bench):
    payload = marked(b"", b"", b"abc", b"", b"d")
    assert Link(serial_bench, 2).images_from(payload) == [b"abc", b"d"]


def test_the_queue_rides_out_a_stall(serial_bench):
    sent = [codes(1), codes(20)]
    images = Link(serial_bench, 1).images_from(
        marked(*sent), ready=lambda cycle: cycle > (2 + QUEUE_DEPTH) * CYCLES_PER_BYTE
    )
    assert images == sent


@pytest.mark.parametrize("input_bytes", [1, 4])
@pytest.mark.parametrize(("stall_bytes", "lost"), [(19, 1), (21, 1), (23, 2), (29, 3)])
def test_an_overrun_flags_each_image_it_touches(serial_bench, input_bytes, stall_bytes, lost):
    sent = [codes(20), codes(4), codes(4), codes(5)]
    images = Link(serial_bench, input_bytes).images_from(
        marked(*sent), ready=lambda cycle: cycle > stall_bytes * CYCLES_PER_BYTE
    )
    assert images == [DAMAGED] * lost + sent[lost:]


@pytest.mark.parametrize("input_bytes", [1, 4])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_framing_error_flags_its_image_alone(serial_bench, input_bytes, place):
    link = Link(serial_bench, input_bytes)

    async def host(ctx):
        await link.bench.send(ctx, marked(b"ab"))
        for index, byte in enumerate(marked(b"cdef")):
            await link.bench.send(ctx, [byte], stop_bit=index != place)
        await link.bench.send(ctx, marked(b"gh"))

    assert link.images(host, 11) == [b"ab", DAMAGED, b"gh"]


def framed(payload, ready):
    """The images that a `Tokeniser` makes of `payload`, given at its top rate."""
    dut, images = Tokeniser(), []

    async def testbench(ctx):
        image = b""
        for cycle in range(2 * len(payload) + 4 * MAX_OWED_ENDS):
            feeding = cycle < 2 * len(payload)
            ctx.set(dut.i.valid, feeding and cycle % 2 == 0)
            ctx.set(dut.i.p.byte, payload[cycle // 2] if feeding else 0)
            ctx.set(dut.o.ready, not feeding or ready(cycle))
            *_, moved, token = await ctx.tick().sample(dut.o.valid & dut.o.ready, dut.o.p)
            if moved and token.end:
                images.append(DAMAGED if token.damaged else image)
                image = b""
            elif moved:
                image += bytes([token.code])

    sim = Simulator(dut)
    sim.add_clock(1 / CLOCK_HZ)
    sim.add_testbench(testbench)
    sim.run()
    return images


def test_random_overruns_never_alter_or_lose_an_image():
    rng = random.Random(2)
    sent = [codes(rng.randint(1, 4), seed) for seed in range(400)]
    images = framed(marked(*sent), lambda _: rng.random() < 0.8)
    assert all(image in (original, DAMAGED) for image, original in zip(images, sent, strict=True))
    assert 50 < images.count(DAMAGED) < 350


def test_the_count_of_owed_ends_saturates():
    payload = marked(*[b"a"] * (MAX_OWED_ENDS + 5))
    assert framed(payload, lambda _: False) == [DAMAGED] * MAX_OWED_ENDS


def test_returns_results_and_keeps_the_last_class(serial_bench):
    dut = UartBridge(1, CLOCK_HZ, BAUD)
    bench = serial_bench(dut, CLOCK_HZ, BAUD)
    words = [0x4005_0102, 0x0123_002A, 0x8000_0007]
    heard, labels = bytearray(), []

    async def core(ctx):
        for word in words:
            ctx.set(dut.results.p.as_value(), word)
            ctx.set(dut.results.valid, 1)
            await ctx.tick().until(dut.results.ready)
        ctx.set(dut.results.valid, 0)
        ctx.set(dut.results.p.as_value(), 0x5555)

    async def host(ctx):
        while True:
            heard.append(await bench.receive(ctx))
            if len(heard) % 4 == 1:
                labels.append(ctx.get(dut.label))

    bench.run(core, host, bytes_long=4 * len(words) + 2)
    assert heard == b"".join(word.to_bytes(4, "little") for word in words)
    assert labels == [0x102, 0x2A, 0x2A]
