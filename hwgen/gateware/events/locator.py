"""Finds an event's place among the input's beats: the crop, the downscale and the polarity."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.utils import ceil_log2

from hwgen.binning import Binning
from hwgen.gateware.events.ticker import EVENT
from hwgen.gateware.logic import below, delay, delay_valid, fit, register
from hwgen.gateware.streams import Block, pipe
from hwgen.raster import Raster, ceil_div


def place_layout(raster: Raster) -> data.StructLayout:
    return data.StructLayout(
        {"beat": range(max(2, raster.beats)), "bit": range(max(2, raster.beat_bits))}
    )


class Locator(Block):
    """Gives a place for each event within the crop. An event a cycle; reset empties it.

    The latency is 3, and 1 more for each bit of a quotient whose divisor is no power of two.
    """

    def __init__(self, binning: Binning, raster: Raster) -> None:
        self._binning, self._raster = binning, raster
        self._seen = binning.seen(raster.shape)
        self._scaling = _division_cycles(max(map(len, self._seen)), binning.downscale)
        self._cutting = _division_cycles(raster.shape.width, raster.pixels)
        super().__init__(pipe(EVENT), pipe(place_layout(raster)), 3 + self._scaling + self._cutting)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        event, raster, longest = self.i.payload, self._raster, max(map(len, self._seen))
        edges, scaled = [delay_valid(m, self.i.valid & ~event.time_only, 1)], []
        for value, seen in zip((event.x, event.y), self._seen, strict=True):
            edges += register(m, ~below(value, seen.start)), register(m, below(value, seen.stop))
            offset = register(m, value - seen.start, range(max(2, longest)))
            scaled.append(_divide(m, offset, longest, self._binning.downscale)[0])
        column, row = scaled

        beat, lane = _divide(m, column, raster.shape.width, raster.pixels)
        # As shifts, since synthesis would spend a slow multiplier on it.
        bits = [bit for bit in range(raster.row_beats.bit_length()) if raster.row_beats >> bit & 1]
        first = register(m, sum(row.shift_left(bit) for bit in bits), len(self.o.payload.beat))
        polarity = delay(m, event.p, self.latency - 2)[: raster.shape.channels - 1]
        m.d.comb += [
            self.o.payload.beat.eq(register(m, delay(m, first, self._cutting) + register(m, beat))),
            self.o.payload.bit.eq(delay(m, Cat(polarity, lane), 2)),
            self.o.valid.eq(delay_valid(m, Cat(edges).all(), self.latency - 1)),
            self.i.room.eq(self.o.room),
        ]
        return m


def _division_cycles(bound: int, divisor: int) -> int:
    return ceil_log2(ceil_div(bound, divisor)) if divisor.bit_count() > 1 else 0


def _divide(m: Module, value: Value, bound: int, divisor: int) -> tuple[Value, Value]:
    """The quotient and the remainder of a `value` below `bound`, after `_division_cycles`."""
    width = ceil_log2(ceil_div(bound, divisor))
    if divisor.bit_count() == 1:
        shift = ceil_log2(divisor)
        return fit(value.shift_right(shift), max(1, width)), value[:shift] if shift else Const(0, 1)
    quotient: Value = Const(0, 1)
    for bit in reversed(range(width)):
        step, rest = divisor << bit, Signal(range(divisor << bit), reset_less=True)
        fits = ~below(value, step)
        m.d.sync += rest.eq(Mux(fits, value - step, value))
        quotient, value = register(m, Cat(fits, quotient), width - bit), rest
    return quotient, value
