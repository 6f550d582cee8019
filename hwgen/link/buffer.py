"""The frame buffer, which holds a payload until its CRC has been checked."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hwgen.gateware.logic import delay, delay_valid, register
from hwgen.gateware.ram import Ram
from hwgen.gateware.streams import pipe


def beat_layout(input_bytes: int) -> data.StructLayout:
    return data.StructLayout({"data": 8 * input_bytes, "last": 1})


def write_port(input_bytes: int, depth: int) -> wiring.Signature:
    """`unread` says, a cycle late, that the word at `address` is the next to be read."""
    return wiring.Signature(
        {
            "address": Out(range(depth)),
            "data": Out(8 * input_bytes),
            "enable": Out(1),
            "unread": In(1),
        }
    )


class FrameBuffer(wiring.Component):
    """After a pulse on `start`, gives its words from 0 to `last_beat` on `o`, one a cycle.

    It is `busy` from the next cycle until the last is given, and may be written meanwhile. A `bulk`
    buffer has one port, so each write leaves a gap in `o`. Reset ends the reading.
    """

    # A block RAM is slow without its output register.
    most_latency = Ram.latency + 1

    def __init__(self, input_bytes: int, depth: int, bulk: bool) -> None:
        self._depth, self._bulk = depth, bulk
        self.latency = self.most_latency - bulk
        super().__init__(
            {
                "write": In(write_port(input_bytes, depth)),
                "start": In(1),
                "last_beat": In(range(depth)),
                "busy": Out(1),
                "o": Out(pipe(beat_layout(input_bytes))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        address, last_beat = (Signal(range(self._depth), reset_less=True) for _ in range(2))
        fetch, fetched_all = Signal(), Signal(init=1)
        with m.If(self.start):
            m.d.sync += [address.eq(0), last_beat.eq(self.last_beat), fetched_all.eq(0)]
        with m.Elif(fetch):
            m.d.sync += [address.eq(address + 1), fetched_all.eq(address == last_beat)]
        m.d.sync += self.write.unread.eq(~fetched_all & (address == self.write.address))

        with m.If(self.start):
            m.d.sync += self.busy.eq(1)
        with m.Elif(self.o.valid & self.o.payload.last):
            m.d.sync += self.busy.eq(0)

        m.submodules.words = words = Ram(len(self.write.data), self._depth, bulk=self._bulk)
        room = register(m, self.o.room & self.busy)
        m.d.comb += [
            words.write_address.eq(self.write.address),
            words.write_data.eq(self.write.data),
            words.write_enable.eq(self.write.enable),
            fetch.eq(~fetched_all & ~(self.write.enable & self._bulk) & room),
            words.read_address.eq(address),
            self.o.valid.eq(delay_valid(m, fetch, self.latency)),
            self.o.payload.data.eq(delay(m, words.read_data, self.latency - Ram.latency)),
            self.o.payload.last.eq(delay(m, fetched_all, self.latency - 1)),
        ]
        return m
