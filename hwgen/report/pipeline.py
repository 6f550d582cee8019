"""Each layer of a network, in a few words."""

from dataclasses import dataclass

from hwgen.geometry import Shape, Span, Window
from hwgen.layers import Conv, Layer, MaxPool
from hwgen.network import INPUT, Network
from hwgen.shared.tasks import signed_bits


@dataclass(frozen=True)
class Described:
    name: str
    kind: str
    shape: Shape
    details: list[str]


def describe_layers(network: Network) -> list[Described]:
    """The input first."""
    coding = f"{network.coding.name} coding"
    details = [coding, "after local contrast"] if network.contrast else [coding]
    kind = "spike generator"
    if binning := network.binning:
        kind, details = "event input", [f"{binning.sensor} sensor", f"{binning.tick_us:,} µs ticks"]
    layers = zip(network.layers, network.shapes, network.shapes[1:], strict=False)
    return [
        Described(INPUT, kind, network.input_shape, details),
        *(_describe(*layer) for layer in layers),
    ]


def _describe(layer: Layer, source: Shape, output: Shape) -> Described:
    window = _window(layer.window.rows, layer.window.columns)
    if not isinstance(layer, Conv):
        kind = "max pool" if isinstance(layer, MaxPool) else "average pool"
        return Described(layer.name, kind, output, [window])
    bits = signed_bits(int(layer.weights.min()), int(layer.weights.max()))
    weights = f"{layer.weights.size:,} weights, {bits} bits"
    if layer.window == Window.whole(source):
        return Described(layer.name, "dense", output, [weights])
    return Described(layer.name, "convolution", output, [window, weights])


def _window(rows: Span, columns: Span) -> str:
    stride = rows.stride if rows.stride == columns.stride else f"{rows.stride}x{columns.stride}"
    padded = any(span.before or span.after for span in (rows, columns))
    return f"{rows.kernel}x{columns.kernel}, stride {stride}{', padded' * padded}"
