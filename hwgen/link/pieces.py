"""Joins the pieces in which a recording crosses the link."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hwgen.beats import EVENT_BYTES
from hwgen.gateware.framer import axi_stream
from hwgen.gateware.logic import delay_valid, register
from hwgen.gateware.streams import Fifo
from hwgen.link.buffer import FrameBuffer, beat_layout
from hwgen.link.protocol import NO_RESULT, PIECE_FIELDS
from hwgen.ports import RESULT_BYTES

_HEADER = data.StructLayout({name: 8 * size for name, size in PIECE_FIELDS.items()})


class Pieces(wiring.Component):
    """Stands between a `Bridge` and an event core, and gives a word on `o` for each frame on `i`.

    A frame's events go to the core only if it is the next piece of the recording in hand. The first
    piece of another recording gives a `restart`, which must reset the core. The word comes once the
    core is `idle`. It is the recording's result, or else names the piece that is due. `i` has a
    byte a beat, and its `tready` is a pipe's `room`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(axi_stream(1, keep=True)),
                "o": Out(axi_stream(RESULT_BYTES, keep=False)),
                "s_axis": Out(axi_stream(EVENT_BYTES, keep=False)),
                "m_axis": In(axi_stream(RESULT_BYTES, keep=False)),
                "idle": In(1),
                "restart": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.fifo = fifo = Fifo(beat_layout(1), FrameBuffer.most_latency)
        beat, full, ends, ragged = Signal(_HEADER, reset_less=True), Signal(), Signal(), Signal()
        byte, lane = fifo.o.payload, Signal(EVENT_BYTES, init=1)
        takes = fifo.o.valid & ~full
        completes = takes & (lane[-1] | byte.last)
        with m.If(takes):
            m.d.sync += [
                beat.eq(Cat(beat.as_value()[8:], byte.data)),
                lane.eq(Mux(byte.last, 1, lane.rotate_left(1))),
                ends.eq(byte.last),
                ragged.eq(~lane[-1]),
            ]

        recording, due = Signal.like(beat.recording), Signal.like(beat.index)
        in_hand, is_due = register(m, beat.recording == recording), register(m, beat.index == due)
        fresh = ~in_hand & register(m, beat.index == 0) & ~ragged
        in_body, ours, feeding, closing, accepted = (Signal() for _ in range(5))
        judging = delay_valid(m, completes & ~in_body, 2)
        follows = in_hand & is_due & ~ragged & ~self.m_axis.tvalid
        m.d.sync += [self.restart.eq(judging & fresh), accepted.eq(judging & follows)]
        with m.If(judging):
            m.d.sync += [
                ours.eq(in_hand | fresh),
                feeding.eq(fresh | follows),
                closing.eq(beat.last[0]),
            ]
        with m.If(self.restart):
            m.d.sync += [recording.eq(beat.recording), due.eq(1)]
        with m.Elif(accepted):
            m.d.sync += due.eq(due + 1)

        offering, done, waiting = Signal(), Signal(), Signal()
        skips = delay_valid(m, completes & in_body, 1) & ~offering
        m.d.sync += [
            offering.eq(Mux(offering, ~self.s_axis.tready, takes & lane[-1] & in_body & feeding)),
            done.eq(judging | skips | offering & self.s_axis.tready),
            full.eq(completes | full & ~done),
            in_body.eq(Mux(done, ~ends, in_body)),
            waiting.eq(done & ends | waiting & ~self.idle),
            self.o.tvalid.eq(waiting & self.idle | self.o.tvalid & ~self.o.tready),
        ]
        # The core keeps its result until its reset, so it is there for a piece that is sent again.
        word = Mux(self.m_axis.tvalid, self.m_axis.tdata, NO_RESULT | due)
        m.d.comb += [
            fifo.i.valid.eq(self.i.tvalid),
            fifo.i.payload.data.eq(self.i.tdata),
            fifo.i.payload.last.eq(self.i.tlast),
            self.i.tready.eq(fifo.i.room),
            fifo.o.ready.eq(~full),
            self.s_axis.tvalid.eq(offering),
            self.s_axis.tdata.eq(beat),
            self.s_axis.tlast.eq(ends & closing),
            self.o.tdata.eq(Mux(ours, word, NO_RESULT)),
            self.o.tlast.eq(1),
        ]
        return m
