"""Puts each layer together from the blocks that its engine needs."""

from hwgen.gateware.core import NeuralCore
from hwgen.gateware.decision import TerminateDelta
from hwgen.gateware.events.input import EventInput
from hwgen.gateware.generator import Generator
from hwgen.gateware.images import ImageStore
from hwgen.gateware.neurons import Gather, Neurons, Synapses
from hwgen.gateware.npu import Accumulator
from hwgen.gateware.pool import MaxPooling
from hwgen.gateware.scanner import Scanner, Tally
from hwgen.gateware.state import STATE_LOOP
from hwgen.gateware.streams import Block, Chain, Fifo, Splitter, buffered
from hwgen.gateware.window import Windows
from hwgen.layers import Conv
from hwgen.network import INPUT, Network
from hwgen.plan import Npu, Plan, Stage, input_raster


def layer_chains(network: Network, plan: Plan) -> dict[str, Chain]:
    """The generator and then each layer, by name. The output layer ends in the decision."""
    *hidden, output = plan.stages(network)
    raster = input_raster(network, plan.pixels)
    if network.binning:
        chains = {INPUT: Chain({"fifo": Fifo(raster.beat_bits, EventInput.latency)})}
    else:
        generator = Generator(network.generator, raster)
        fifo = Fifo(generator.output_shape, ImageStore.latency + generator.latency)
        chains = {INPUT: Chain({"generator": generator, "fifo": fifo})}
    for stage in hidden:
        chains[stage.layer.name] = Chain(buffered(_blocks(stage.as_built(), network)))
    blocks = _blocks(output, network)
    neurons = blocks["neurons"].output_shape
    blocks["decision"] = TerminateDelta(neurons, output.passes, network.delta, network.max_ticks)
    return chains | {output.layer.name: Chain(blocks)}


def _blocks(stage: Stage, network: Network) -> dict[str, Block]:
    """From a stream of `stage.source` to a pipe of `stage.output`, or of the output's neurons."""
    layer, sweep, positions = stage.layer, stage.sweep, stage.engine.positions
    blocks: dict[str, Block] = {}
    if stage.stack:
        stack = Windows(stage.stack, STATE_LOOP)
        blocks = buffered({"stack": stack}, "stack_fifo", stage.stack_buffer)
    if not stage.streams:
        blocks["windows"] = Windows(sweep, stage.state_depth)
    if not isinstance(layer, Conv):
        return blocks | {"pooling": MaxPooling(stage, network.max_ticks)}

    # A stack's rows count as channels, so its windows go column by column.
    weights = layer.weights.swapaxes(1, 2) if stage.stack else layer.weights
    weights = weights.reshape(layer.channels, -1)
    synapses: Synapses
    if isinstance(stage.engine, Npu):
        if stage.streams or stage.splits > 1:
            blocks = buffered(blocks, "window_fifo") if blocks else blocks
            blocks["chunks"] = Splitter(stage.word_bits, stage.chunk_bits, stage.splits, positions)
        blocks = buffered(blocks | {"tally": Tally(stage)}, "chunk_fifo")
        blocks["scanner"] = Scanner(stage)
        synapses = Accumulator(stage, weights)
    else:
        synapses = NeuralCore(stage, weights)
    blocks["synapses"] = synapses
    blocks["neurons"] = Neurons(stage, synapses, network.potential_range(layer))
    if stage.passes > 1 and layer.clamp:
        blocks["gather"] = Gather(stage)
    if sweep.band > 1:
        blocks, row_bits = buffered(blocks, "band_fifo"), stage.output.beat_bits
        blocks["rows"] = Splitter(sweep.band * row_bits, row_bits, stage.output.beats)
    return blocks
