"""The shared NPU's input: the spikes of an image or of events, tick after tick."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.gateware.generator import Generator, rate_layout
from hwgen.gateware.logic import Counter, delay_valid, register
from hwgen.gateware.ram import Ram
from hwgen.gateware.streams import pipe
from hwgen.network import Network
from hwgen.shared.taps import serial_input


class Feed(wiring.Component):
    """Passes the spikes on `i` on, a beat a cycle, and never stalls.

    `rows` counts the tick's finished rows, and `fed` says that these are all, until `again`.
    Reset starts an image.
    """

    def __init__(self, network: Network, width: int | None = None) -> None:
        self._raster = serial_input(network)
        super().__init__(
            {
                "i": In(pipe(width or self._raster.beat_bits)),
                "again": In(1),
                "valid": Out(1),
                "spike": Out(self._raster.beat_bits),
                "ends_row": Out(1),
                "rows": Out(range(network.input_shape.height + 1)),
                "fed": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._count_rows(m)
        self._give(m, self.i, Counter(m, self._raster.row_beats, self.i.valid, "column"))
        m.d.comb += self.i.room.eq(1)
        return m

    def _count_rows(self, m: Module) -> None:
        with m.If(self.again):
            m.d.sync += [self.rows.eq(0), self.fed.eq(0)]
        with m.Elif(self.ends_row):
            m.d.sync += [
                self.rows.eq(self.rows + 1),
                self.fed.eq(self.rows == self._raster.shape.height - 1),
            ]

    def _give(self, m: Module, spikes: Any, column: Counter) -> None:
        m.d.comb += [
            self.valid.eq(delay_valid(m, spikes.valid, 1)),
            self.spike.eq(register(m, spikes.payload)),
            self.ends_row.eq(delay_valid(m, column.wraps, 1)),
        ]


class ImageFeed(Feed):
    """Takes rates. It makes the first tick's spikes as they arrive, and another's on `again`."""

    def __init__(self, network: Network) -> None:
        self._coding = network.generator
        super().__init__(network, rate_layout(self._coding).size)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        raster, replaying = self._raster, Signal()
        m.submodules.rates = rates = Ram(len(self.i.payload), raster.beats)
        m.submodules.generator = generator = Generator(self._coding, raster)
        address = Counter(m, raster.beats, self.i.valid | replaying, "address")
        column = Counter(m, raster.row_beats, generator.o.valid, "column")
        replayed = delay_valid(m, replaying, Ram.latency)

        m.d.sync += replaying.eq(self.again | replaying & ~address.last)
        self._count_rows(m)
        m.d.comb += [
            self.i.room.eq(1),
            rates.write_enable.eq(self.i.valid),
            rates.write_address.eq(address.value),
            rates.write_data.eq(self.i.payload),
            rates.read_address.eq(address.value),
            generator.i.valid.eq(delay_valid(m, self.i.valid | replayed, 1)),
            generator.i.payload.eq(register(m, Mux(replayed, rates.read_data, self.i.payload))),
        ]
        self._give(m, generator.o, column)
        return m
