"""Builds a block at given sizes, with the parameters of its property module."""

import importlib
import inspect
from types import ModuleType, SimpleNamespace

from amaranth import Module, ResetSignal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from formal.prover import Instance
from hwgen.coding import Coding
from hwgen.gateware.decision import RESULT
from hwgen.gateware.framer import axi_stream
from hwgen.gateware.state import STATE_LOOP
from hwgen.geometry import Shape
from hwgen.plan import FIFO_BUFFER, fifo_rows
from hwgen.ports import RESULT_BYTES
from hwgen.raster import Raster
from hwgen.shared.parameters import Setting


def _instance(block, properties, **parameters):
    return Instance(block, properties, {name.upper(): int(n) for name, n in parameters.items()})


def fifo(source, bits, in_flight, buffer=FIFO_BUFFER):
    block = source.Fifo(bits, in_flight, buffer)
    return _instance(
        block, "fifo", bits=bits, in_flight=in_flight, rows=fifo_rows(in_flight, buffer)
    )


def splitter(source, **sizes):
    return _instance(source.Splitter(**sizes), "splitter", **sizes)


def gearbox(source, values, bits, shape, pixels):
    shape = Shape(*shape)
    block = source.Gearbox(values, bits, Raster(shape, pixels))
    return _instance(block, "gearbox", values=values, bits=bits, pixels=pixels, **shape._asdict())


def images(source, bits, beats):
    pause = max(STATE_LOOP - beats, 0)
    return _instance(source.ImageStore(bits, beats), "images", bits=bits, beats=beats, pause=pause)


def framer(source, codes, bytes, rate_bits, signed):
    block = source.Framer(Coding("jitter", signed, rate_bits=rate_bits), codes, bytes)
    return _instance(block, "framer", codes=codes, bytes=bytes, rate_bits=rate_bits, signed=signed)


def hand_over(source):
    class Output(wiring.Component):
        finished: In(1)
        decision: In(RESULT)
        malformed: In(1)
        m_axis: Out(axi_stream(RESULT_BYTES, keep=False))
        restart: Out(1)
        clear: Out(1)

        def elaborate(self, platform):
            m = Module()
            restart = source.hand_over(m, self.m_axis, self.finished, self.decision, self.malformed)
            m.d.comb += [self.restart.eq(restart), self.clear.eq(ResetSignal(source.IMAGE_DOMAIN))]
            return m

    return _instance(Output(), "hand_over")


def decision(source, lanes, potential, **rule):
    neuron = data.StructLayout({"potential": signed(potential), "spike": 1})
    block = source.TerminateDelta(data.ArrayLayout(neuron, lanes), **rule)
    return _instance(
        block, "decision", lanes=lanes, potential=potential, latency=block.latency, **rule
    )


def serial_decision(source, classes, potential, delta, max_ticks):
    """A real layout has wide potentials, so stand-ins hold what the block reads of one."""
    bits = SimpleNamespace(count=(max_ticks - 1).bit_length(), potential=potential)
    layout = SimpleNamespace(
        network=SimpleNamespace(class_names=range(classes)), widths=SimpleNamespace(output=bits)
    )
    settings = {
        "delta": Setting(delta, bits.count + 2, None),
        "max_ticks": Setting(max_ticks, bits.count + 1, None),
    }
    block = source.SerialDecision(layout, SimpleNamespace(settings=settings))
    rule = {"delta": delta, "max_ticks": max_ticks}
    return _instance(block, "serial_decision", classes=classes, **vars(bits), **rule)


SOURCES = {
    fifo: "streams",
    splitter: "streams",
    gearbox: "gearbox",
    images: "images",
    framer: "framer",
    hand_over: "outputs",
    decision: "decision",
    serial_decision: "shared.decision",
}


class Case:
    """One of the functions above, and its sizes."""

    def __init__(self, block, **sizes):
        self._block, self._sizes = block, sizes

    def __str__(self):
        return "-".join([self._block.__name__, *(f"{k}={v}" for k, v in self._sizes.items())])

    def build(self, bug=None):
        """A `bug` is a piece of the block's source and its replacement, for a copy in memory."""
        source = importlib.import_module(f"hwgen.gateware.{SOURCES[self._block]}")
        if bug:
            text, source = inspect.getsource(source), ModuleType(source.__name__)
            assert text.count(bug[0]) == 1, f"{source.__name__} must hold {bug[0]!r} exactly once"
            exec(text.replace(*bug), vars(source))
        return self._block(source, **self._sizes)
