"""The memory that carries a block's state from one tick to the next."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from hwgen.gateware.logic import Counter, delay_valid, register

READ_LATENCY = 2
# The most cycles from reading a word until its new value can be read.
STATE_LOOP = 6


class StateMemory(wiring.Component):
    """One word for each beat of a tick, visited in order.

    For a `visit` in cycle 0, `old` holds the word in cycle 2, and `new` is written back
    `update_latency` cycles after that. In the first tick after reset `old` is what `initial` was
    in cycle 1, so no pass has to clear the memory.
    """

    def __init__(self, width: int, depth: int, update_latency: int) -> None:
        self._depth, self._write_latency = depth, READ_LATENCY + update_latency
        assert self._write_latency < STATE_LOOP
        super().__init__(
            {"visit": In(1), "initial": In(width), "old": Out(width), "new": In(width)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = words = memory.Memory(shape=len(self.old), depth=self._depth, init=[])
        read, write = words.read_port(), words.write_port()
        storing = delay_valid(m, self.visit, self._write_latency)
        reading = Counter(m, self._depth, self.visit, "reading")
        writing = Counter(m, self._depth, storing, "writing")
        first_tick = register(m, reading.first_lap())
        m.d.comb += [
            read.addr.eq(reading.value),
            self.old.eq(register(m, Mux(first_tick, self.initial, read.data))),
            write.addr.eq(writing.value),
            write.data.eq(self.new),
            write.en.eq(storing),
        ]
        return m


def paced(m: Module, room: Value, finishing: Value, state_depth: int) -> Value:
    """`room`, less a pause after `finishing` where ticks are so short that state would be stale.

    The head of a pipe calls this with the depth of the `StateMemory` further down.
    """
    pause = STATE_LOOP - state_depth
    if pause <= 0:
        return room
    waiting = Signal(pause)
    m.d.sync += waiting.eq(Mux(finishing, 2**pause - 1, waiting >> 1))
    return room & ~waiting[0]
