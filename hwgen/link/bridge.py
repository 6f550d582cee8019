"""Serves the host's requests with a core, which it reaches through ports of the same names."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.gateware.decision import RESULT
from hwgen.gateware.framer import axi_stream
from hwgen.gateware.logic import delay_valid, register
from hwgen.gateware.outputs import PACKETS
from hwgen.gateware.streams import Fifo
from hwgen.identity import IDENTITY_BITS, NO_NETWORK
from hwgen.link.buffer import FrameBuffer, beat_layout
from hwgen.link.cost import frame_beats
from hwgen.link.deframer import Deframer
from hwgen.link.protocol import NO_RESULT, PHASE_BITS, Kind
from hwgen.link.replier import REPLY, Replier
from hwgen.link.spiflash import FLASH_PORTS, FlashReader
from hwgen.link.uart import UartReceiver, UartTransmitter
from hwgen.ports import RESULT_BYTES
from hwgen.raster import ceil_div

# About 40 ms at 50 MHz.
ACTIVITY_CYCLES = 2**21


@dataclass(frozen=True)
class BridgeSpec:
    """What the bridge must know of a design. With a `flash_offset`, it boots from there."""

    identity: int
    codes: int
    input_bytes: int
    cycle_limit: int
    loadable: bool = False
    bulk_frames: bool = False
    flash_offset: int | None = None
    takes_pipe: bool = False
    """The core takes all beats that are on their way, as any `loadable` one does."""

    @property
    def depth(self) -> int:
        return frame_beats(ceil_div(self.codes, self.input_bytes), self.loadable)

    @property
    def board_ports(self) -> dict[str, wiring.Member]:
        return {
            "rx": In(1, init=1),
            "tx": Out(1, init=1),
            "leds": Out(8),
            "activity": Out(1),
            "bit_step": In(PHASE_BITS),
            **({} if self.flash_offset is None else FLASH_PORTS),
        }


class Bridge(wiring.Component):
    """Takes one request at a time, passes its payload to the core at full speed, and replies.

    The next request arrives meanwhile, and waits in the frame buffer. Until the boot has ended,
    requests come from the flash, get no reply, and `rx` is ignored. `leds` is the class of the last
    result that was not malformed, and `activity` is high for `ACTIVITY_CYCLES` after each request.
    Reset drops all that is under way, and boots again.
    """

    def __init__(self, spec: BridgeSpec) -> None:
        self._spec = spec
        super().__init__(
            {
                **spec.board_ports,
                "s_axis": Out(axi_stream(spec.input_bytes, keep=True)),
                "m_axis": In(axi_stream(RESULT_BYTES, keep=False)),
                "network_id": In(IDENTITY_BITS),
                **({"s_load": Out(PACKETS)} if spec.loadable else {}),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, spec = Module(), self._spec
        m.submodules.receiver = receiver = UartReceiver()
        m.submodules.deframer = deframer = Deframer(spec.input_bytes, spec.depth)
        m.submodules.buffer = buffer = FrameBuffer(spec.input_bytes, spec.depth, spec.bulk_frames)
        m.submodules.replier = replier = Replier()
        m.submodules.transmitter = transmitter = UartTransmitter()
        wiring.connect(m, receiver.o, deframer.i)
        wiring.connect(m, deframer.write, buffer.write)
        wiring.connect(m, replier.o, transmitter.i)
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            receiver.bit_step.eq(self.bit_step),
            transmitter.bit_step.eq(self.bit_step),
        ]

        request, taking = deframer.o.payload, deframer.o.ready
        booting, refused = self._boot(m, deframer)
        has_network = register(m, self.network_id != NO_NETWORK)
        runs = register(m, (request.kind == Kind.IMAGE) & has_network & ~booting)
        loads = register(m, (request.kind == Kind.LOAD) & ~refused) if spec.loadable else Const(0)
        finished = delay_valid(m, self.m_axis.tvalid, 1)

        # A request passes through `taking`, `working`, `worked` and the replier. An FSM would
        # encode these states, which is too slow for an iCE40.
        idle, working, worked = Signal(init=1), Signal(), Signal()
        running, silent = Signal(), Signal()
        arrives, ends = idle & deframer.o.valid, working & ~buffer.busy & (finished | ~running)
        with m.If(idle):
            m.d.sync += [running.eq(runs), silent.eq(booting)]
        m.d.sync += [
            taking.eq(arrives),
            buffer.start.eq(arrives & (runs | loads)),
            working.eq(taking | working & ~ends),
            worked.eq(ends),
            replier.start.eq(worked & ~silent),
            idle.eq(idle & ~arrives | replier.done | worked & silent),
        ]

        self._feed(m, buffer, running)
        result = RESULT(self.m_axis.tdata)
        m.d.comb += [
            buffer.last_beat.eq(request.last_beat),
            replier.keep_tag.eq(taking),
            replier.reply.tag.eq(request.tag),
            replier.reply.design.eq(spec.identity),
            replier.reply.network.eq(self.network_id),
            replier.reply.word.eq(Mux(running, result, NO_RESULT)),
            replier.reply.cycles.eq(self._count_cycles(m, taking, finished)),
            replier.reply.bit_step.eq(self.bit_step),
        ]
        # The core holds its result until the replier has read it, which saves a register.
        m.d.sync += self.m_axis.tready.eq(replier.reading)
        with m.If(register(m, self.m_axis.tvalid & ~result.malformed) & replier.reading):
            m.d.sync += self.leds.eq(result.label)
        self._show_activity(m, taking)
        return m

    def _boot(self, m: Module, deframer: Deframer) -> tuple[Value, Value]:
        """Whether the flash feeds `deframer`, and whether its request must not be served."""
        if self._spec.flash_offset is None:
            return Const(0), Const(0)
        m.submodules.flash = flash = FlashReader(self._spec.flash_offset)
        booting, request = Signal(init=1), deframer.o.payload
        is_ours = register(m, request.tag == self._spec.identity)
        refused = booting & ~(is_ours & (request.kind == Kind.LOAD))
        with m.If(deframer.dropped | deframer.o.ready & refused):
            m.d.sync += booting.eq(0)
        with m.If(booting):
            m.d.comb += [deframer.i.valid.eq(flash.o.valid), deframer.i.p.eq(flash.o.p)]
        m.d.comb += [
            flash.hold.eq(deframer.o.valid),
            flash.stop.eq(~booting),
            flash.flash_cipo.eq(self.flash_cipo),
            self.flash_cs.eq(flash.flash_cs),
            self.flash_clk.eq(flash.flash_clk),
            self.flash_copi.eq(flash.flash_copi),
        ]
        return booting, refused

    def _feed(self, m: Module, buffer: FrameBuffer, running: Signal) -> None:
        """Connect `buffer` to `s_axis` while `running`, and else to `s_load`."""
        spec, beats = self._spec, buffer.o
        if not (spec.takes_pipe or spec.loadable):
            m.submodules.fifo = fifo = Fifo(beat_layout(spec.input_bytes), buffer.latency)
            wiring.connect(m, beats, fifo.i)
            beats = fifo.o
            m.d.comb += [self.s_axis.tvalid.eq(beats.valid), beats.ready.eq(self.s_axis.tready)]
        else:
            m.d.comb += [
                self.s_axis.tvalid.eq(beats.valid & running),
                beats.room.eq(self.s_axis.tready | ~running),
            ]
        if spec.loadable:
            m.d.comb += [
                self.s_load.tvalid.eq(beats.valid & ~running),
                self.s_load.tdata.eq(beats.payload.data),
                self.s_load.tlast.eq(beats.payload.last),
            ]
        whole = 2**spec.input_bytes - 1
        last_keep = whole >> -spec.codes % spec.input_bytes
        m.d.comb += [
            self.s_axis.tdata.eq(beats.payload.data),
            self.s_axis.tkeep.eq(Mux(beats.payload.last, last_keep, whole)),
            self.s_axis.tlast.eq(beats.payload.last),
        ]

    def _count_cycles(self, m: Module, restart: Value, finished: Value) -> Value:
        """The cycles from the core's taking a first beat to its result being valid."""
        took, begun = delay_valid(m, self.s_axis.tvalid & self.s_axis.tready, 1), Signal()
        counting = delay_valid(m, (took | begun) & ~finished, 1)
        # Gaps in the stream can add to the limit, but never as much again.
        width = min((2 * self._spec.cycle_limit).bit_length(), REPLY["cycles"].width)
        with m.If(took):
            m.d.sync += begun.eq(1)
        with m.If(restart | finished):
            m.d.sync += begun.eq(0)
        return _slow_counter(m, width, counting, restart)

    def _show_activity(self, m: Module, request: Value) -> None:
        waited = _slow_counter(m, ACTIVITY_CYCLES.bit_length(), self.activity, request)
        m.d.sync += self.activity.eq(request | self.activity & ~waited[-1])


def _slow_counter(m: Module, width: int, step: Value, restart: Value) -> Value:
    """A counter with a register halfway up its carry chain: exact a cycle after the last `step`."""
    low, carry, high = (Signal(bits, reset_less=True) for bits in (width // 2, 1, -(-width // 2)))
    with m.If(restart):
        m.d.sync += Cat(low, carry, high).eq(0)
    with m.Else():
        m.d.sync += [Cat(low, carry).eq(low + step), high.eq(high + carry)]
    return Cat(low, high)
