"""From an AXI4-Stream of events to the input's spikes, tick after tick."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.beats import EVENT_BYTES
from hwgen.binning import Binning
from hwgen.gateware.decision import RESULT
from hwgen.gateware.events.banks import Banks
from hwgen.gateware.events.locator import Locator
from hwgen.gateware.events.ticker import Ticker
from hwgen.gateware.framer import axi_stream
from hwgen.gateware.logic import Counter, delay, delay_valid, register
from hwgen.gateware.outputs import hand_over
from hwgen.gateware.streams import pipe
from hwgen.raster import Raster

# A decision follows its count of ticks by at most this many cycles.
_DECISION_LAG = 2


class EventInput(wiring.Component):
    """Sends each closed tick on `o` while `wanted`, a beat a cycle, until the `restart`.

    Events fill one tick while the one before waits or is sent, and `i` stalls while both are
    closed. After the `restart` it drops the rest of the recording. A continuous input goes on
    instead, unless that decision was the `last`. So that no tick is lost to the restart, it sends
    each only once the `verdict` on the one before is in. Reset drops all, and clears the banks
    before `i` takes a beat. `work` is as a `Head`'s.
    """

    latency = Banks.latency

    def __init__(self, binning: Binning, raster: Raster) -> None:
        self._binning, self._raster = binning, raster
        super().__init__(
            {
                "i": In(axi_stream(EVENT_BYTES, keep=False)),
                "o": Out(pipe(raster.beat_bits)),
                "wanted": In(1, init=1),
                "decided": In(1),
                "verdict": In(RESULT),
                "restart": In(1),
                "finished": Out(1),
                "last": Out(1, init=1),
                "idle": Out(1),
                "work": Out(3),
            }
        )

    def attach(self, m: Module, core: Any, decided: Value, verdict: Value) -> None:
        """Join the ports of `core`, whose module is `m`, and its decision."""
        last = self.last if self._binning.continuous else None
        wiring.connect(m, wiring.flipped(core.s_axis), self.i)
        m.d.comb += [
            self.decided.eq(decided),
            self.verdict.eq(verdict),
            self.restart.eq(hand_over(m, core.m_axis, self.finished, verdict, 0, last)),
            core.idle.eq(self.idle),
        ]

    def elaborate(self, platform: object) -> Module:
        m, continuous = Module(), self._binning.continuous
        m.submodules.ticker = ticker = Ticker(self._binning.tick_us)
        m.submodules.locator = locator = Locator(self._binning, self._raster)
        m.submodules.banks = banks = Banks(self._raster)
        wiring.connect(m, wiring.flipped(self.i), ticker.i)
        wiring.connect(m, locator.o, banks.i)

        # Reset leaves the state of a decided recording with both banks still to be cleared.
        dropping, start, freed = Signal(init=1), Signal(), Signal()
        closed = _up_to_two(m, ticker.closes, freed)
        written = delay_valid(m, ticker.closes, locator.latency + Banks.latency)
        waiting = _up_to_two(m, written, start)
        open_bank = Counter(m, 2, ticker.closes, "open_bank").value
        read_bank = Counter(m, 2, freed, "read_bank").value
        begin = ticker.ended & dropping & ~closed[0]
        m.d.sync += dropping.eq(dropping & ~begin | self.restart & self.last)

        busy, sending, room = Signal(), Signal(), register(m, self.o.room)
        reading = Counter(m, self._raster.beats, sending & room, "reading")
        caught_up = self._caught_up(m, start & ~dropping)
        allowed = dropping | self.wanted & (caught_up if continuous else 1)
        m.d.sync += [
            start.eq(waiting[0] & allowed & ~busy & ~start),
            busy.eq(start | busy & ~freed),
            sending.eq(start | sending & ~reading.wraps),
            self.idle.eq(caught_up & ticker.empty & ~ticker.ended & ~closed[0] & ~self.i.tvalid),
        ]
        if continuous:
            lasts = Signal(2)
            with m.If(ticker.closes):
                m.d.sync += lasts.bit_select(open_bank, 1).eq(ticker.closes_last)
            with m.If(start):
                m.d.sync += self.last.eq(lasts.bit_select(read_bank, 1))

        m.d.comb += [
            ticker.room.eq(~closed[1]),
            ticker.dropping.eq(dropping),
            ticker.begin.eq(begin),
            locator.i.valid.eq(ticker.passing),
            locator.i.payload.eq(ticker.event),
            banks.open_bank.eq(delay(m, open_bank, locator.latency)),
            banks.read.eq(sending & room),
            banks.read_bank.eq(read_bank),
            banks.address.eq(reading.value),
            # By then the last beat has left, and `wanted` has had time to fall.
            freed.eq(delay_valid(m, reading.wraps, self.latency + 1)),
            self.o.payload.eq(banks.spikes),
            self.o.valid.eq(delay_valid(m, banks.read, self.latency) & ~dropping),
            # A decision outlives reset by a cycle. And a layer that drops a map's last rows can
            # decide before the tick has been sent.
            self.finished.eq(self.decided & ~dropping & ~(busy & continuous)),
            self.work.eq(Mux(dropping, 0, Cat(banks.read, ~room | ~self.wanted, reading.wraps))),
        ]
        return m

    def _caught_up(self, m: Module, sends: Value) -> Value:
        """Whether each tick that was sent has been judged, and none has decided."""
        sent = Signal.like(self.verdict.ticks)
        m.d.sync += sent.eq(Mux(self.restart, 0, sent + sends))
        calm = delay_valid(m, sent == self.verdict.ticks, 1) & ~self.decided
        return calm & delay_valid(m, calm, _DECISION_LAG)


def _up_to_two(m: Module, up: Value, down: Value) -> Signal:
    """A count as the bits "one or more" and "two". It starts at two."""
    count = Signal(2, init=0b11)
    with m.If(up != down):
        m.d.sync += count.eq(Mux(up, Cat(1, count[0]), count[1]))
    return count
