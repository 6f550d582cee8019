"""Says what another simulator must be told to fire as an exported network does."""

import nir

from hwgen.layers import AveragePool, Conv
from hwgen.network import Network
from hwgen.nirgraph.export import is_oblong


def needs_of(network: Network, graph: nir.NIRGraph) -> dict[str, str]:
    layers = [own.as_conv(1) if isinstance(own, AveragePool) else own for own in network.layers]
    convs = [layer for layer in layers if isinstance(layer, Conv)]
    needs = {"step": "dt = 1; a spike crosses all layers in its step; a neuron fires once at most"}
    if subtracting := [layer.name for layer in convs if layer.reset == "subtract"]:
        needs["reset"] = (
            f"subtract v_threshold in {', '.join(subtracting)}; "
            "by default NIR resets to v_reset, which fires less"
        )
    if subtracting or any(layer.start.any() for layer in convs):
        needs["start"] = "each IF node's v_start; a simulator that starts at 0 gives other spikes"
    if len(layers) > 1:
        needs["clamp"] = (
            "v_floor and v_ceiling, after the reset; without them spikes differ where they bind"
        )
    if binning := network.binning:
        channels = "channel 0 OFF, 1 ON" if network.input_shape.channels == 2 else "both polarities"
        needs["input"] = f"1 for a pixel with any event in {binning.tick_us} us; {channels}"
        if binning.sensor != network.input_shape[1::-1] or binning.downscale > 1:
            needs["sensor"] = (
                f"{binning.sensor}, cropped at {binning.left},{binning.top} "
                f"and downscaled by {binning.downscale}"
            )
    else:
        values = "-1, 0 and 1" if network.coding.signed else "0 and 1"
        needs["input"] = f"the spikes ({values}) of hwgen's generator; see docs/nir.md"
    needs["decision"] = (
        f"the highest output count, once it leads by {network.delta} "
        f"or after {network.max_ticks} steps"
    )
    if is_oblong(graph.nodes):
        needs["reading"] = "nir.read(path, type_check=False), as its check misreads oblong kernels"
    return needs
