"""Cuts a stream of time-stamped events into ticks."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hwgen.beats import EVENT_BYTES, EVENT_FIELDS
from hwgen.gateware.framer import axi_stream

EVENT = data.StructLayout(EVENT_FIELDS)


class Ticker(wiring.Component):
    """Passes each beat to `event`, after it has closed the ticks that end at or before its time.

    It takes a beat a cycle, and 2 cycles for each tick that it `closes`, while the open tick has
    `room`. A recording's last beat closes its own tick too. Silent ticks follow, until `dropping`.
    While `dropping`, only the last beat closes a tick. Once `ended`, as after reset, it takes
    nothing until `begin`.
    """

    def __init__(self, tick_us: int) -> None:
        self._tick_us = tick_us
        super().__init__(
            {
                "i": In(axi_stream(EVENT_BYTES, keep=False)),
                "room": In(1),
                "dropping": In(1),
                "begin": In(1),
                "passing": Out(1),
                "event": Out(EVENT),
                "closes": Out(1),
                "closes_last": Out(1),
                "ended": Out(1, init=1),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A beat waits in `coming` while its time is compared, and then in `held` for its tick.
        coming, held = Signal(EVENT, reset_less=True), Signal(EVENT, reset_less=True)
        coming_valid, coming_last, held_valid, held_last = (Signal() for _ in range(4))
        starts, held_starts = Signal(init=1), Signal()
        late, checking = Signal(), Signal()
        # Minus the time at which the open tick ends. An iCE40 adds faster than it subtracts.
        minus_end = Signal(EVENT["t"].width, reset_less=True)
        sign = len(minus_end) - 1

        able = held_valid & self.room & ~self.ended
        moves_end = able & late & ~checking & ~self.dropping
        m.d.comb += [
            self.passing.eq(able & (self.dropping | ~late)),
            self.i.tready.eq(self.passing | ~held_valid & ~self.ended),
            self.event.eq(held),
            self.closes_last.eq(self.passing & held_last | self.ended & self.room & ~self.dropping),
            self.closes.eq(moves_end & ~held_starts | self.closes_last),
            self.empty.eq(~coming_valid & ~held_valid),
        ]
        with m.If(self.i.tready):
            m.d.sync += [
                coming.eq(self.i.tdata),
                coming_valid.eq(self.i.tvalid),
                coming_last.eq(self.i.tlast),
                held.eq(coming),
                held_valid.eq(coming_valid),
                held_last.eq(coming_last),
                held_starts.eq(starts),
                starts.eq(Mux(coming_valid, coming_last, starts)),
                late.eq(starts | ~(coming.t + minus_end)[sign]),
            ]
        with m.Elif(checking):
            m.d.sync += late.eq(~(held.t + minus_end)[sign])

        m.d.sync += checking.eq(moves_end)
        with m.If(moves_end):
            # A first beat's time is negated by inversion and a carry in.
            start = Cat(held_starts, Mux(held_starts, ~held.t, minus_end))
            length = Cat(1, Const(-self._tick_us % 2 ** len(minus_end), len(minus_end)))
            m.d.sync += [minus_end.eq((start + length)[1:]), held_starts.eq(0)]
        m.d.sync += self.ended.eq(self.passing & held_last | self.ended & ~self.begin)
        return m
