"""An 8N1 UART whose bit time need not be a whole number of cycles."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from hwgen.errors import HwgenError

MIN_CYCLES_PER_BIT = 8
_PHASE_BITS = 16

RECEIVED = data.StructLayout({"byte": 8, "framing_error": 1})


def check_baud(clock_hz: float, baud: int) -> None:
    """Refuse a clock too slow to find the middle of a bit."""
    if clock_hz < MIN_CYCLES_PER_BIT * baud:
        raise HwgenError(
            f"a clock of {clock_hz / 1e6:g} MHz is too slow for {baud} baud; "
            f"it must be {MIN_CYCLES_PER_BIT * baud / 1e6:g} MHz or more"
        )


def _bit_timer(m: Module, run: Signal, cycles_per_bit: float, head_start: float) -> Signal:
    """A strobe once a bit while `run` is high, the first one `head_start` cycles early.

    A phase accumulator keeps every strobe within a cycle of its time; a whole divider would be
    1 % off at 100 MHz and 3 Mbaud.
    """
    step = round(2**_PHASE_BITS / cycles_per_bit)
    phase = Signal(_PHASE_BITS)
    strobe = Signal()
    with m.If(run):
        m.d.sync += Cat(phase, strobe).eq(phase + step)
    with m.Else():
        m.d.sync += [phase.eq(round(head_start * step)), strobe.eq(0)]
    return strobe


class UartReceiver(wiring.Component):
    """Turns the asynchronous line `rx` into bytes, sampling each bit in its middle.

    A byte is valid for one cycle, within 4 cycles of the middle of its stop bit; `o` cannot stall.
    A low stop bit sets `framing_error`, and the line must rise before another byte can start.
    A low pulse shorter than half a bit is ignored. Reset drops the byte under way.
    """

    def __init__(self, clock_hz: float, baud: int) -> None:
        check_baud(clock_hz, baud)
        self._cycles_per_bit = clock_hz / baud
        super().__init__(
            {"rx": In(1, init=1), "o": Out(stream.Signature(RECEIVED, always_ready=True))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line = Signal(init=1)
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)
        was_high = Signal()
        busy = Signal()
        # One-hot: the start bit, eight data bits, the stop bit.
        position = Signal(10, init=1)
        # Seeing the edge and registering the strobe take a cycle each.
        sample = _bit_timer(m, busy, self._cycles_per_bit, self._cycles_per_bit / 2 + 2)

        m.d.sync += [was_high.eq(line), self.o.valid.eq(0)]
        with m.If(~busy):
            m.d.sync += [busy.eq(was_high & ~line), position.eq(1)]
        with m.Elif(sample):
            m.d.sync += position.eq(position << 1)
            with m.If(position[0]):
                m.d.sync += busy.eq(~line)
            with m.Elif(position[-1]):
                m.d.sync += [busy.eq(0), self.o.valid.eq(1), self.o.p.framing_error.eq(~line)]
            with m.Else():
                m.d.sync += self.o.p.byte.eq(Cat(self.o.p.byte[1:], line))
        return m


class UartTransmitter(wiring.Component):
    """Sends the bytes of `i` on `tx`.

    The start bit begins in the cycle after a byte is taken, and `i` stalls for 10 bit times.
    Reset cuts the byte short and leaves the line high.
    """

    def __init__(self, clock_hz: float, baud: int) -> None:
        check_baud(clock_hz, baud)
        self._cycles_per_bit = clock_hz / baud
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        busy = Signal()
        # The stop bit is the highest 1, so the byte is out when this is empty.
        waiting = Signal(9)
        advance = _bit_timer(m, busy, self._cycles_per_bit, 1)

        m.d.comb += self.i.ready.eq(~busy)
        with m.If(~busy):
            m.d.sync += [
                busy.eq(self.i.valid),
                self.tx.eq(~self.i.valid),
                waiting.eq(Cat(self.i.p, 1)),
            ]
        with m.Elif(advance):
            m.d.sync += [
                busy.eq(waiting.any()),
                self.tx.eq(waiting[0] | ~waiting.any()),
                waiting.eq(waiting >> 1),
            ]
        return m
