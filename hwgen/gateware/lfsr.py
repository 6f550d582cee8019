"""The generator's source of random bits."""

from collections.abc import Sequence

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.coding import LFSR_LAGS


class Lfsr(wiring.Component):
    """Shows the next `width` bits of the sequence that starts with `first_bits`, earliest lowest.

    `step` moves on by `width` bits, or with `short` by `short_width`. Reset restarts the sequence.
    A sequence that obeys the lags also obeys twice the lags, so a register that is long enough
    makes any number of bits a cycle for one XOR each.
    """

    def __init__(self, first_bits: Sequence[int], width: int, short_width: int) -> None:
        self._first_bits, self._short_width = first_bits, short_width
        super().__init__({"step": In(1), "short": In(1), "bits": Out(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width = len(self.bits)
        long, short = LFSR_LAGS
        sequence = list(self._first_bits)
        while short < width:
            for _ in range(long):
                sequence.append(sequence[-long] ^ sequence[-short])
            long, short = 2 * long, 2 * short
        held = Signal(long, init=sum(bit << at for at, bit in enumerate(sequence)))
        ahead = Cat(held, held[:width] ^ held[long - short :][:width])
        with m.If(self.step):
            m.d.sync += held.eq(ahead[width:])
            if self._short_width != width:
                with m.If(self.short):
                    m.d.sync += held.eq(ahead[self._short_width :])
        m.d.comb += self.bits.eq(held)
        return m
