"""The front of an NPU: turns set bits into events."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream

from hwgen.gateware.logic import Counter, at_most, delay_valid, parts, register
from hwgen.gateware.state import paced
from hwgen.gateware.streams import Block, pipe
from hwgen.plan import Stage


def event_layout(stage: Stage) -> data.StructLayout:
    """Each scanner's `bit`, counted from 1 with 0 for none, and where its weights start."""
    rows = stage.slice_bits + 1
    return data.StructLayout(
        {
            "bit": data.ArrayLayout(range(rows), stage.engine.positions * stage.groups),
            "base": range(stage.words * stage.splits * stage.passes * rows),
            "last": 1,
        }
    )


class Scanner(Block):
    """Takes chunks of spikes, and gives each group's next set bit, once for each pass.

    Bit n of a position's chunk belongs to group n modulo `groups`. The groups go in step, so a
    chunk takes `passes` cycles for each bit of its fullest group. An empty chunk takes one cycle,
    unless it ends a sum: then it gives an event without bits. Latency 1 from the chunk's register.
    Reset drops the chunk and returns to the start of a sum.
    """

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        bits = stage.engine.positions * stage.groups * stage.slice_bits
        super().__init__(stream.Signature(bits), pipe(event_layout(stage)), latency=1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        stage, rows = self._stage, self._stage.slice_bits + 1
        chunks = parts(self.i.payload, stage.groups * stage.slice_bits)
        arriving = [
            chunk[group :: stage.groups] for chunk in chunks for group in range(stage.groups)
        ]
        pending = [Signal(stage.slice_bits, reset_less=True, name="pending") for _ in arriving]
        # `final` says that this event is the chunk's last. It is worked out a cycle ahead, as it
        # steers every group and the FIFO in front.
        busy, final, ends_sum, finishing, room = (
            Signal(),
            Signal(init=1),
            Signal(),
            Signal(),
            Signal(),
        )
        chunk = Counter(m, stage.words * stage.splits, self.i.valid & self.i.ready, "chunk")
        turn = Counter(m, stage.passes, room & busy, "turn")
        advance = room & (turn.last | ~busy)
        base = Signal.like(self.o.payload.base, reset_less=True)
        chunk_base = chunk.times(stage.passes * rows)

        with m.If(advance & final):
            m.d.sync += [
                *(held.eq(bits) for held, bits in zip(pending, arriving, strict=True)),
                busy.eq(self.i.valid & (chunk.last | self.i.payload.any())),
                final.eq(~self.i.valid | Cat(at_most(bits, 1) for bits in arriving).all()),
                ends_sum.eq(chunk.last),
                base.eq(chunk_base),
            ]
        with m.Elif(advance):
            m.d.sync += [
                *(held.eq(held & _after_lowest(held)) for held in pending),
                final.eq(Cat(at_most(held, 2) for held in pending).all()),
            ]

        for port, held in zip(self.o.payload.bit, pending, strict=True):
            m.d.comb += port.eq(register(m, _lowest(held)))
        m.d.comb += [
            finishing.eq(turn.wraps & final & ends_sum),
            room.eq(paced(m, self.o.room, finishing, stage.state_depth)),
            self.i.ready.eq(advance & final),
            self.o.payload.base.eq(register(m, base + turn.times(rows))),
            self.o.payload.last.eq(register(m, final & ends_sum)),
            self.o.valid.eq(delay_valid(m, room & busy, self.latency)),
        ]
        return m


def _after_lowest(bits: Value) -> Value:
    """High above the lowest set bit."""
    return Cat(bits[:n].any() for n in range(len(bits)))


def _lowest(bits: Value, first: int = 1) -> Value:
    """The number of the lowest set bit, counted from `first`, or 0 if there is none."""
    if len(bits) == 1:
        return Mux(bits, first, 0)
    half = len(bits) // 2
    return Mux(bits[:half].any(), _lowest(bits[:half], first), _lowest(bits[half:], first + half))
