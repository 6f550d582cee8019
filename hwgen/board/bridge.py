"""The serial link to a core: images in and results out, with no vendor's primitives.

The link is over a hundred times slower than the core, so these blocks spend cycles to keep paths
short. Every signal to the core comes from a register, and each of the core's handshake signals
reaches just one, so the two may lie far apart on the die.
"""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.board.uart import RECEIVED, UartReceiver, UartTransmitter
from hwgen.errors import check_choice
from hwgen.gateware.decision import RESULT
from hwgen.options import INPUT_BYTES

END_MARK = 0x80
QUEUE_DEPTH = 128
MAX_OWED_ENDS = 255

TOKEN = data.StructLayout({"code": 8, "end": 1, "damaged": 1})
"""A code, or the end of an image. Only an end says whether the image was damaged."""


def beat_layout(input_bytes: int) -> data.StructLayout:
    """A beat of the core's input stream."""
    check_choice("count of input bytes", input_bytes, INPUT_BYTES)
    return data.StructLayout({"data": 8 * input_bytes, "keep": input_bytes, "last": 1})


class Tokeniser(wiring.Component):
    """Turns received bytes, at most one every other cycle, into tokens two cycles later.

    An end mark with no byte before it gives no token. An image is damaged if one of its bytes has
    a framing error, or finds `o` stalled and is lost. End marks that find `o` stalled are counted,
    up to `MAX_OWED_ENDS`, and sent later as damaged, so that each image still gets its own result.
    Reset forgets all that.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(RECEIVED, always_ready=True)),
                "o": Out(stream.Signature(TOKEN)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        got_code, got_end, code = Signal(), Signal(), Signal(8)
        started, damaged = Signal(), Signal()
        owed = Signal(range(MAX_OWED_ENDS + 1))
        # These lag `owed` by a cycle, which the pace of both streams allows.
        owing, saturated = Signal(), Signal()

        is_mark = self.i.p.byte == END_MARK
        m.d.sync += [
            got_code.eq(self.i.valid & ~is_mark),
            got_end.eq(self.i.valid & is_mark & (started | self.i.p.framing_error)),
            code.eq(self.i.p.byte),
            owing.eq(owed != 0),
            saturated.eq(owed == MAX_OWED_ENDS),
        ]

        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(~self.o.valid):
            m.d.sync += [
                self.o.valid.eq(owing ^ (got_code | got_end)),
                self.o.p.code.eq(code),
                self.o.p.end.eq(owing | got_end),
                self.o.p.damaged.eq(owing | damaged),
            ]

        blocked = self.o.valid | owing
        with m.If(got_code):
            m.d.sync += [started.eq(1), damaged.eq(damaged | blocked)]
        with m.Elif(got_end):
            with m.If(~saturated):
                m.d.sync += [started.eq(0), damaged.eq(0), owed.eq(owed + blocked)]
            with m.Else():
                m.d.sync += damaged.eq(1)
        with m.Elif(owing & ~self.o.valid):
            m.d.sync += owed.eq(owed - 1)
        with m.If(self.i.valid & self.i.p.framing_error):
            m.d.sync += damaged.eq(1)
        return m


class BeatPacker(wiring.Component):
    """Packs codes into beats, lowest byte first, with zeros in the unused bytes.

    A beat is valid two cycles after the token that follows it is taken, since only that tells
    whether it is the last. A code takes three cycles, and a beat three more. A damaged image's last
    beat has no `keep` bit set, which no core takes for well formed. While `o` stalls, so does `i`.
    Reset drops the beat under way.
    """

    def __init__(self, input_bytes: int) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(TOKEN)),
                "o": Out(stream.Signature(beat_layout(input_bytes))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        token = Signal(TOKEN)
        beat = self.o.p
        # Registered, as they reach every byte of the beat.
        store, clear = Signal(), Signal()

        m.d.sync += [store.eq(0), clear.eq(0)]
        with m.If(clear):
            m.d.sync += beat.eq(0)
        with m.Elif(store):
            grown = Cat(1, beat.keep[:-1])
            m.d.sync += beat.keep.eq(grown)
            for lane, is_next in enumerate(grown & ~beat.keep):
                with m.If(is_next):
                    m.d.sync += beat.data.word_select(lane, 8).eq(token.code)

        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.FSM():
            with m.State("TAKE"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += token.eq(self.i.p)
                with m.If(self.i.valid):
                    m.next = "SORT"
            with m.State("SORT"):
                with m.If(token.end | beat.keep[-1]):
                    m.d.sync += [self.o.valid.eq(1), beat.last.eq(token.end)]
                    with m.If(token.end & token.damaged):
                        m.d.sync += beat.keep.eq(0)
                    m.next = "OFFER"
                with m.Else():
                    m.d.sync += store.eq(1)
                    m.next = "STORE"
            # Watches `valid` fall, so that the core's `ready` does not reach the state.
            with m.State("OFFER"):
                with m.If(~self.o.valid):
                    m.d.sync += clear.eq(1)
                    m.next = "CLEAR"
            # A code that pushed out a full beat opens the next one.
            with m.State("CLEAR"):
                m.d.sync += store.eq(~token.end)
                m.next = "STORE"
            with m.State("STORE"):
                m.next = "TAKE"
        return m


class ResultSplitter(wiring.Component):
    """Splits each result into four bytes, lowest first, the first valid a cycle after it is taken.

    `i` stalls until the fourth is taken. `label` is the class of the last result that was not
    malformed. Reset drops the result under way and zeroes `label`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(RESULT)),
                "o": Out(stream.Signature(8)),
                "label": Out(RESULT["label"].shape),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        result = Signal(RESULT)
        idle = Signal(init=1)
        index = Signal(range(RESULT.size // 8))

        m.d.comb += [
            self.i.ready.eq(idle),
            self.o.valid.eq(~idle),
            self.o.p.eq(result.as_value().word_select(index, 8)),
        ]
        with m.If(idle):
            m.d.sync += [result.eq(self.i.p), idle.eq(~self.i.valid)]
        with m.Elif(self.o.ready):
            m.d.sync += [index.eq(index + 1), idle.eq(index.all())]
        with m.If(~idle & ~result.malformed):
            m.d.sync += self.label.eq(result.label)
        return m


class UartBridge(wiring.Component):
    """Carries images from `rx` to the stream `beats`, and the stream `results` to `tx`.

    The host sends an image's codes and then `END_MARK`, and gets each result as four bytes, lowest
    first. The last beat is valid within 12 cycles of the middle of the mark's stop bit. The host
    cannot be stalled, so a queue holds `queue_depth` bytes while `beats` is. An image that loses a
    byte there, or has a framing error, ends with no `keep` bit set, and the core flags it.
    `results` stalls while one is being sent. `label` is the class of the last result that was not
    malformed. Reset drops all that is under way.
    """

    def __init__(
        self, input_bytes: int, clock_hz: float, baud: int, queue_depth: int = QUEUE_DEPTH
    ) -> None:
        self._input_bytes = input_bytes
        self._clock_hz = clock_hz
        self._baud = baud
        self._queue_depth = queue_depth
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "beats": Out(stream.Signature(beat_layout(input_bytes))),
                "results": In(stream.Signature(RESULT)),
                "label": Out(RESULT["label"].shape),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = UartReceiver(self._clock_hz, self._baud)
        m.submodules.tokeniser = tokeniser = Tokeniser()
        # Its output register is one of its places, which leaves the memory `queue_depth` deep.
        m.submodules.queue = queue = fifo.SyncFIFOBuffered(
            width=TOKEN.size, depth=self._queue_depth + 1
        )
        m.submodules.packer = packer = BeatPacker(self._input_bytes)
        m.submodules.splitter = splitter = ResultSplitter()
        m.submodules.transmitter = transmitter = UartTransmitter(self._clock_hz, self._baud)

        wiring.connect(m, receiver.o, tokeniser.i)
        wiring.connect(m, tokeniser.o, queue.w_stream)
        wiring.connect(m, queue.r_stream, packer.i)
        wiring.connect(m, packer.o, wiring.flipped(self.beats))
        wiring.connect(m, wiring.flipped(self.results), splitter.i)
        wiring.connect(m, splitter.o, transmitter.i)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            self.label.eq(splitter.label),
        ]
        return m
