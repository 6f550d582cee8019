"""Which other networks a shared NPU takes."""

from dataclasses import asdict, astuple

from hwgen.errors import HwgenError
from hwgen.identity import network_identity
from hwgen.layers import Conv
from hwgen.network import Network
from hwgen.shared.parameters import Parameters
from hwgen.shared.plan import Layout
from hwgen.shared.tasks import Widths, tasks, widths


def fixed_facts(network: Network) -> dict[str, object]:
    """What no loading changes."""
    layers = [
        (layer.window, shape, layer.reset if isinstance(layer, Conv) else type(layer).__name__)
        for layer, shape in zip(network.layers, network.shapes[1:], strict=True)
    ]
    facts: dict[str, object] = {
        "input size": network.input_shape,
        "topology": layers,
    }
    if network.binning:
        facts["sensor, crop or tick length"] = network.binning
    else:
        facts["coding or seed"] = network.generator.fires_once, *astuple(network.generator)[1:]
    borders = [
        (index, layer.border.rows, layer.border.columns)
        for index, layer in enumerate(network.layers)
        if isinstance(layer, Conv) and layer.border
    ]
    return facts | {"set of border classes": borders} if borders else facts


def load_packets(built: Layout, network: Network, most_bytes: int) -> list[bytes]:
    other = network_identity(network) != network_identity(built.network)
    if other and (reason := _obstacle(built, network)):
        raise HwgenError(f"the design cannot load {network.name}: {reason}")
    return Parameters(Layout.of(network, built.plan, built.widths)).packets(most_bytes)


def _obstacle(built: Layout, network: Network) -> str | None:
    if not built.plan.reloadable:
        return "it takes only its own network; build it with --reloadable"
    own, other = fixed_facts(built.network), fixed_facts(network)
    for name in own | other:
        if own.get(name) != other.get(name):
            return f"it was built for another {name}; flash a design for this network"
    room = _named(built.network, built.widths)
    needs = _named(built.network, widths(network, tasks(network), roomy=False))
    for name, bits in needs.items():
        if bits > room[name]:
            return f"{name} needs {bits} bits and has {room[name]}; flash a design for this network"
    return None


def _named(network: Network, bits: Widths) -> dict[str, int]:
    weights = zip(tasks(network), bits.weights, strict=True)
    return {
        **{f"a weight of {task.conv.name}": width for task, width in weights},
        "a sum": bits.sum,
        **{f"a hidden neuron's {name}": width for name, width in asdict(bits.hidden).items()},
        **{f"an output neuron's {name}": width for name, width in asdict(bits.output).items()},
    }
