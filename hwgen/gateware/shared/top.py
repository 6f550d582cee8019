"""The whole core around one shared NPU."""

from dataclasses import replace
from typing import Any

from amaranth import Cat, DomainRenamer, Module, ResetSignal, Signal, Value
from amaranth.lib import wiring

from hwgen.gateware.events.input import EventInput
from hwgen.gateware.framer import Framer
from hwgen.gateware.logic import delay_valid
from hwgen.gateware.outputs import IMAGE_DOMAIN, core_signature, hand_over, tap, tap_work
from hwgen.gateware.shared.decision import SerialDecision
from hwgen.gateware.shared.feed import Feed, ImageFeed
from hwgen.gateware.shared.loader import WRITE, Loader, setting
from hwgen.gateware.shared.maps import SpikeMap
from hwgen.gateware.shared.neurons import NeuronUnits
from hwgen.gateware.shared.pool import BankedPooling, Pooling
from hwgen.gateware.shared.sequence import Program, Sequencer, delay_place
from hwgen.gateware.shared.sums import Accumulators, Drain, Picker
from hwgen.gateware.shared.walk import Walk, word_layout
from hwgen.gateware.streams import Fifo
from hwgen.identity import NO_NETWORK
from hwgen.network import INPUT
from hwgen.shared.parameters import IDENTITY, Parameters
from hwgen.shared.plan import QUEUE_WORDS, Layout
from hwgen.shared.taps import serial_input


class SharedCore(wiring.Component):
    """Gives one result on `m_axis` for each frame on `s_axis`, an image at a time.

    `s_axis` never stalls within a frame, and stalls after it until its result is on `m_axis`. A
    loadable core takes packets on `s_load` while it is idle, and shows the `network_id` that they
    set. Reset keeps what was loaded. No path runs from an input to an output. For an event
    network, `s_axis` is that of an `EventInput`.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout, self._parameters = layout, Parameters(layout)
        super().__init__(
            core_signature(layout.network, layout.plan.input_bytes, layout.plan.loadable)
        )

    def elaborate(self, platform: object) -> Module:
        m, image = Module(), Module()
        network, write = self._layout.network, self._load(m)
        binning, inputs = network.binning, network.input_shape.size
        if not binning:
            image.submodules.framer = framer = Framer(network.generator, inputs, 1)
        image.submodules.feed = feed = Feed(network) if binning else ImageFeed(network)
        decision = self._layers(m, image, feed, write)
        m.submodules.npu = DomainRenamer(IMAGE_DOMAIN)(image)
        if binning:
            m.submodules.events = events = EventInput(binning, serial_input(network))
            wiring.connect(m, events.o, feed.i)
            events.attach(m, self, decision.decided, decision.result)
            m.d.comb += events.wanted.eq(~feed.fed)
        else:
            self._take_images(m, framer, feed, decision)
        return m

    def _take_images(self, m: Module, framer: Framer, feed: Feed, decision: SerialDecision) -> None:
        accepting, framed = Signal(), Signal()
        finished = decision.decided & framed
        hand_over(m, self.m_axis, finished, decision.result, framer.malformed.payload)
        with m.If(ResetSignal(IMAGE_DOMAIN)):
            m.d.sync += [accepting.eq(1), framed.eq(0)]
        with m.Else():
            m.d.sync += [
                accepting.eq(accepting & ~(self.s_axis.tvalid & self.s_axis.tlast)),
                framed.eq(framed | framer.malformed.valid),
            ]
        wiring.connect(m, framer.o, feed.i)
        m.d.comb += [
            # The framer itself stalls only after the end of a short frame.
            self.s_axis.tready.eq(accepting),
            framer.i.tvalid.eq(self.s_axis.tvalid & accepting),
            framer.i.tdata.eq(self.s_axis.tdata),
            framer.i.tkeep.eq(self.s_axis.tkeep),
            framer.i.tlast.eq(self.s_axis.tlast),
            framer.malformed.room.eq(1),
        ]

    def _load(self, m: Module) -> Any:
        """The writes to all parameters."""
        if not self._layout.plan.loadable:
            return WRITE.const({})
        slices = [s for table in self._parameters.tables.values() for s in table if s.number]
        rows = max(self._parameters.setting_rows, *(len(piece.words) for piece in slices))
        m.submodules.loader = loader = Loader(len(slices) + 1, rows)
        wiring.connect(m, wiring.flipped(self.s_load), loader.i)
        identity = self._parameters.settings[IDENTITY]
        if self._layout.plan.bulk.slices:
            identity = replace(identity, value=NO_NETWORK)
        m.d.comb += self.network_id.eq(setting(m, identity, loader.o))
        return loader.o

    def _layers(self, top: Module, m: Module, feed: Feed, write: Any) -> SerialDecision:
        layout, parameters = self._layout, self._parameters
        m.submodules.sequencer = sequencer = Sequencer(layout.steps)
        m.submodules.walk = walk = Walk(layout)
        m.submodules.queue = queue = Fifo(word_layout(layout), walk.latency, QUEUE_WORDS // 2)
        m.submodules.picker = picker = Picker(layout)
        m.submodules.drain = drain = Drain(layout)
        m.submodules.accumulators = sums = Accumulators(layout, parameters.tables["weights"])
        m.submodules.output_neurons = output = NeuronUnits(layout, parameters, hidden=False)
        m.submodules.decision = decision = SerialDecision(layout, parameters)
        m.submodules.input_map = input_map = SpikeMap(len(feed.spike), layout.map_sizes[0])
        turn, program = sequencer.turn, Program(m, sequencer.turn, layout.steps)
        fired = delay_place(m, drain.place, NeuronUnits.latency)

        wiring.connect(m, walk.o, queue.i)
        wiring.connect(m, queue.o, picker.i)
        m.d.comb += [block.turn.eq(turn) for block in (walk, drain, sums, output)]
        m.d.comb += [block.write.eq(write) for block in (sums, output, decision)]
        m.d.comb += [
            feed.again.eq(sequencer.again),
            sequencer.fed.eq(feed.fed),
            sequencer.done.eq(fired.ends_step),
            input_map.start.eq(sequencer.again | ResetSignal()),
            input_map.base.eq(layout.first_word(0)),
            input_map.pitch.eq(layout.steps[0].pitch),
            input_map.valid.eq(feed.valid),
            input_map.spikes.eq(feed.spike),
            input_map.ends_row.eq(feed.ends_row),
            input_map.address.eq(walk.address),
            walk.pairs[0].eq(input_map.pair),
            walk.rows.eq(feed.rows),
            walk.fed.eq(feed.fed),
            picker.free.eq(drain.free),
            drain.flush.eq(picker.flush),
            sums.adding.eq(picker.adding),
            sums.flush.eq(picker.flush),
            sums.row.eq(picker.row),
            sums.beat.eq(drain.place.valid),
            output.place.eq(drain.place),
            output.sums[0].eq(sums.sums[0]),
            decision.valid.eq(fired.valid & program.map(lambda step: not step.task.hidden)),
            decision.key.eq(output.keys[0]),
            decision.potential.eq(output.potential),
        ]
        self._tap_work(top, m, feed, sequencer)
        tap(top, INPUT, feed.valid, feed.spike)
        tap(top, layout.steps[-1].task.conv.name, decision.valid, decision.key[0])
        if not layout.hidden:
            return decision

        m.submodules.hidden_neurons = neurons = NeuronUnits(layout, parameters, hidden=True)
        m.submodules.hidden_map = hidden_map = SpikeMap(layout.plan.units, layout.map_sizes[1])
        spikes: Value = Cat(key[0] for key in neurons.keys)
        passed: tuple[Value, Value, Value] = fired.valid, spikes, fired.ends_row
        if layout.pool_slots:
            kind = BankedPooling if layout.pool_banks[1:] else Pooling
            m.submodules.pooling = pooling = kind(layout)
            m.d.comb += [
                pooling.turn.eq(turn),
                pooling.place.eq(delay_place(m, drain.place, NeuronUnits.latency - Pooling.lead)),
                pooling.keys.eq(neurons.keys),
            ]
            passed = pooling.valid, pooling.spikes, pooling.ends_row
        targets = [*range(1, len(layout.steps)), 1]
        m.d.comb += [
            neurons.turn.eq(turn),
            neurons.write.eq(write),
            neurons.place.eq(drain.place),
            neurons.sums.eq(sums.sums),
            hidden_map.start.eq(turn.start),
            hidden_map.base.eq(program.constant([layout.first_word(n) for n in targets])),
            hidden_map.pitch.eq(program.constant([layout.steps[n].pitch for n in targets])),
            hidden_map.valid.eq(passed[0] & program.map(lambda step: step.task.hidden)),
            hidden_map.spikes.eq(passed[1]),
            hidden_map.ends_row.eq(passed[2]),
            hidden_map.address.eq(walk.address),
            walk.pairs[1].eq(hidden_map.pair),
        ]
        for index, task in enumerate(step.task for step in layout.hidden):
            if not task.repeats:
                tap(top, task.conv.name, fired.valid & (turn.index == index), spikes)
            if task.pool:
                tap(top, task.pool.name, passed[0] & (turn.index == index), passed[1])
        return decision

    def _tap_work(self, top: Module, m: Module, feed: Feed, sequencer: Sequencer) -> None:
        """A layer is busy while it has the NPU. A pool within another layer's step never is."""
        network = self._layout.network
        ends_input = feed.ends_row & (feed.rows == network.input_shape.height - 1)
        work: dict[str, Value | int] = {INPUT: Cat(feed.valid, feed.fed, ends_input)}
        # The first step may outlast its neurons, since it also waits for the whole input.
        later_ends = delay_valid(m, sequencer.done, 1)
        for index, step in enumerate(self._layout.steps):
            busy, ends = sequencer.turn.index == index, later_ends if index else sequencer.again
            work[step.task.conv.name] = Cat(busy, 0, busy & ends)
        for layer in network.layer_names:
            tap_work(top, layer, work.get(layer, 0))
