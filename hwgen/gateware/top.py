"""The whole core, from input codes to results."""

from amaranth import Cat, DomainRenamer, Module
from amaranth.lib import wiring

from hwgen.gateware.events.input import EventInput
from hwgen.gateware.framer import Framer
from hwgen.gateware.gearbox import Gearbox
from hwgen.gateware.generator import rate_layout
from hwgen.gateware.images import ImageStore
from hwgen.gateware.layer import layer_chains
from hwgen.gateware.outputs import IMAGE_DOMAIN, core_signature, hand_over, tap, tap_work
from hwgen.gateware.streams import Chain, Fifo, Head, buffered
from hwgen.network import INPUT, Network
from hwgen.plan import Plan, input_raster
from hwgen.raster import Raster


class SpikingCore(wiring.Component):
    """Gives one result on `m_axis` for each frame on `s_axis`, in order.

    The generator runs tick after tick without waiting for the decision. Taking a result resets
    the layers, which drops that surplus work and starts the next image. While `m_axis` stalls, two
    more images load, and then `s_axis` stalls. No path runs from an input to an output. An
    event network has an `EventInput` in place of all that comes before the first layer.
    """

    def __init__(self, network: Network, plan: Plan) -> None:
        self._network, self._plan = network, plan
        super().__init__(core_signature(network, plan.input_bytes, loadable=False))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        raster = input_raster(self._network, self._plan.pixels)
        if binning := self._network.binning:
            self._take_events(m, EventInput(binning, raster))
        else:
            self._take_images(m, raster)
        return m

    def _take_events(self, m: Module, events: EventInput) -> None:
        layers = self._layers(m)
        m.submodules.events = events
        m.submodules.layers = DomainRenamer(IMAGE_DOMAIN)(layers)
        wiring.connect(m, events.o, layers.i)
        events.attach(m, self, layers.o.valid, layers.o.payload)
        tap_work(m, INPUT, events.work)

    def _take_images(self, m: Module, raster: Raster) -> None:
        network, plan = self._network, self._plan
        framer = Framer(network.generator, network.input_shape.size, plan.input_bytes)
        gearbox = Gearbox(plan.input_bytes, rate_layout(network.generator).size, raster)
        bus_fifo = Fifo(len(framer.o.payload), framer.latency)
        loader = Chain(buffered({"bus_fifo": bus_fifo, "gearbox": gearbox}))
        images = ImageStore(len(gearbox.o.payload), raster.beats)
        malformed, layers = Fifo(1, framer.latency), self._layers(m)
        m.submodules.framer, m.submodules.loader = framer, loader
        m.submodules.images, m.submodules.malformed = images, malformed
        m.submodules.layers = DomainRenamer(IMAGE_DOMAIN)(layers)
        wiring.connect(m, wiring.flipped(self.s_axis), framer.i)
        wiring.connect(m, framer.o, loader.i)
        wiring.connect(m, framer.malformed, malformed.i)
        wiring.connect(m, loader.o, images.i)
        wiring.connect(m, images.o, layers.i)

        # A layer that drops the image's last rows can decide before the frame has ended.
        finished = layers.o.valid & images.loaded & malformed.o.valid
        restart = hand_over(m, self.m_axis, finished, layers.o.payload, malformed.o.payload)
        tap_work(m, INPUT, images.work)
        m.d.comb += [images.release.eq(restart), malformed.o.ready.eq(restart)]

    def _layers(self, m: Module) -> Chain:
        chains = layer_chains(self._network, self._plan)
        *hidden, output = chains
        for name in hidden:
            spikes = chains[name].blocks["fifo"].i
            tap(m, name, spikes.valid, spikes.payload)
        for name in [*chains][1:]:
            *_, pacer = (block for block in chains[name].blocks.values() if isinstance(block, Head))
            tap_work(m, name, pacer.work)
        neurons = chains[output].blocks["neurons"].o
        tap(m, output, neurons.valid, Cat(neuron.spike for neuron in neurons.payload))
        # The suffix keeps a layer's name from being a Verilog keyword, as `input` is.
        return Chain({f"{name}_layer": chain for name, chain in chains.items()})
