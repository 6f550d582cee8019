"""The order in which the shared NPU shows each layer's spikes."""

from hwgen.geometry import Shape
from hwgen.network import Network
from hwgen.raster import Raster
from hwgen.shared.plan import WORD_BITS


def serial_input(network: Network) -> Raster:
    """The input: a generator's one value a beat, or a word of an event input's spikes."""
    height, width, channels = network.input_shape
    if network.binning:
        return Raster(network.input_shape, WORD_BITS // channels)
    return Raster(Shape(height, width * channels, 1), 1, signed=network.coding.signed)


def shared_taps(network: Network, units: int) -> list[Raster]:
    """After the input, a raster's row is a pixel, whose channels pass `units` at a time."""
    widths = [units] * (len(network.layers) - 1) + [1]
    pixels = (Shape(shape.height * shape.width, shape.channels, 1) for shape in network.shapes[1:])
    return [serial_input(network), *map(Raster, pixels, widths)]
