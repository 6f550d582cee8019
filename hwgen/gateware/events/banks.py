"""Two maps of input spikes: events fill one while the other is read."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.gateware.events.locator import place_layout
from hwgen.gateware.logic import delay, delay_valid, register
from hwgen.gateware.ram import Ram
from hwgen.gateware.streams import pipe
from hwgen.raster import Raster

# From an address to its word in a register, and so from an event's read to its write.
_LOOP = Ram.latency + 1


class Banks(wiring.Component):
    """Sets the bit at each place on `i` in `open_bank`, one a cycle, whatever their order.

    A `read` gives the beat at `address` of the other bank, `read_bank`, on `spikes` after `latency`
    cycles, and clears it. It sees the places that came `latency` or more cycles before. `read_bank`
    must hold still meanwhile. Reset does not clear the banks.
    """

    latency = _LOOP + 1

    def __init__(self, raster: Raster) -> None:
        self._beats = raster.beats
        super().__init__(
            {
                "i": In(pipe(place_layout(raster))),
                "open_bank": In(1),
                "read": In(1),
                "read_bank": In(1),
                "address": In(range(max(2, raster.beats))),
                "spikes": Out(raster.beat_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, width = Module(), len(self.spikes)
        # What each of the events under way has, by its age in cycles.
        valid, where = [self.i.valid], [Cat(self.open_bank, self.i.payload.beat)]
        for _ in range(_LOOP):
            valid.append(delay_valid(m, valid[-1], 1))
            where.append(register(m, where[-1]))
        word, clearing = Signal(width), delay_valid(m, self.read, 1)
        cleared = register(m, self.address)

        stored = []
        for bank in range(2):
            m.submodules[f"bank{bank}"] = ram = Ram(width, self._beats)
            fetches, stores = (valid[age] & (where[age][0] == bank) for age in (0, _LOOP))
            m.d.comb += [
                ram.read_address.eq(Mux(fetches, where[0][1:], self.address)),
                ram.write_enable.eq(stores | clearing & (self.read_bank == bank)),
                ram.write_address.eq(Mux(stores, where[_LOOP][1:], cleared)),
                ram.write_data.eq(Mux(stores, word, 0)),
            ]
            stored.append(register(m, ram.read_data))

        # The RAM does not yet hold what the last few events wrote, so the latest of those counts.
        old, written = Mux(where[_LOOP][0], stored[1], stored[0]), [word]
        for _ in range(_LOOP):
            written.append(register(m, written[-1]))
        for age in range(_LOOP, 0, -1):
            same = register(m, valid[age] & (where[age] == where[0]))
            old = Mux(delay(m, same, _LOOP - 1), written[age], old)
        bit = register(m, Const(1) << delay(m, self.i.payload.bit, _LOOP - 1), width)
        m.d.comb += [
            word.eq(old | bit),
            self.spikes.eq(register(m, Mux(self.read_bank, stored[1], stored[0]))),
            self.i.room.eq(1),
        ]
        return m
