"""The AXI4-Stream input: checks each frame, and makes it exactly one image long."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.coding import CODE_BITS, Coding
from hwgen.gateware.generator import rate_layout
from hwgen.gateware.logic import Counter, delay_valid, parts, register
from hwgen.gateware.streams import pipe
from hwgen.raster import ceil_div


def axi_stream(data_bytes: int, *, keep: bool) -> wiring.Signature:
    members = {"tdata": Out(8 * data_bytes), "tvalid": Out(1), "tready": In(1), "tlast": Out(1)}
    return wiring.Signature(members | ({"tkeep": Out(data_bytes)} if keep else {}))


class Framer(wiring.Component):
    """Gives one image of rates on `o` and one flag on `malformed` for each frame.

    A short frame is filled up with zeros, and the excess of a long one is dropped. Either is
    malformed, as is one whose `tkeep` marks other bytes than the image's. Latency 2, a beat a
    cycle. Reset forgets a frame in progress.
    """

    latency = 2

    def __init__(self, coding: Coding, codes: int, input_bytes: int) -> None:
        self._coding, self._codes, self._input_bytes = coding, codes, input_bytes
        super().__init__(
            {
                "i": In(axi_stream(input_bytes, keep=True)),
                "o": Out(pipe(input_bytes * rate_layout(coding).size)),
                "malformed": Out(pipe(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        filling, dropping, step = Signal(), Signal(), Signal()
        beat = Counter(m, ceil_div(self._codes, self._input_bytes), step, "beat")
        room = self.o.room & self.malformed.room
        taken = self.i.tvalid & self.i.tready
        m.d.comb += [
            self.i.tready.eq(room & ~filling),
            step.eq(room & (filling | self.i.tvalid & ~dropping)),
        ]
        with m.If(taken):
            m.d.sync += [
                filling.eq(self.i.tlast & ~beat.last & ~dropping),
                dropping.eq(~self.i.tlast & (beat.last | dropping)),
            ]
        with m.Elif(beat.wraps):
            m.d.sync += filling.eq(0)

        keep = register(m, Mux(filling, 0, self.i.tkeep))
        codes = parts(register(m, self.i.tdata), 8)
        rates = (Mux(kept, self._rate(code), 0) for kept, code in zip(keep, codes, strict=True))
        m.d.comb += [
            self.o.payload.eq(register(m, Cat(rates))),
            self.o.valid.eq(delay_valid(m, step, self.latency)),
        ]

        last_keep = 2 ** ((self._codes - 1) % self._input_bytes + 1) - 1
        ends, due = register(m, self.i.tlast), register(m, beat.last)
        wrong = (ends != due) | Mux(due, keep != last_keep, ~keep.all())
        spoilt = Signal()
        m.d.sync += self.malformed.valid.eq(0)
        with m.If(delay_valid(m, taken, 1)):
            m.d.sync += [
                spoilt.eq((spoilt | wrong) & ~ends),
                self.malformed.payload.eq(spoilt | wrong),
                self.malformed.valid.eq(ends),
            ]
        return m

    def _rate(self, code: Value) -> Value:
        dropped, negative = CODE_BITS - self._coding.rate_bits, code[-1]
        if not self._coding.signed:
            return Mux(negative, Const(0, 1), code[dropped:-1])
        # Negation is inversion plus one. Holding back a carry out of the top makes -128 read -127.
        inverted = code[:-1] ^ negative.replicate(CODE_BITS)
        level = inverted[dropped:]
        carry = Cat(negative, inverted[:dropped]).all() & ~level.all()
        return Cat((level + carry)[: len(level)], negative)
