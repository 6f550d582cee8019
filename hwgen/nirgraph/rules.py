"""What a NIR file leaves unsaid about its neurons and its input, and what each choice means."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from hwgen.nirgraph import POLARITIES
from hwgen.nirgraph.folding import FloatNeurons, SpikingGraph
from hwgen.nirgraph.options import NirOptions
from hwgen.options import DEFAULT_TICK_US

# In each list the usual choice comes first. NIR's documents reset to zero. They have no floor, but
# one at minus the threshold takes the fewest bits short of one at zero.
_USUAL = {
    "reset": ("zero", "subtract"),
    "floor": ("threshold", "none", "zero"),
    "polarity": POLARITIES,
    "tick_us": (DEFAULT_TICK_US, 2000, 500, 5000, 10_000, 250),
}


@dataclass(frozen=True)
class Rules:
    """A `reset` or `floor` of None keeps what the file records for each layer."""

    reset: str | None
    floor: str | None
    polarity: str | None
    tick_us: int


def open_rules(graph: SpikingGraph, options: NirOptions) -> list[str]:
    """Those that neither the options nor the graph settle."""
    said = {
        "reset": all(layer.reset for layer in graph.layers),
        "floor": all(layer.clamp is not None for layer in graph.layers[:-1]),
        "polarity": graph.input_shape.channels == 1,
    }
    return [name for name in _USUAL if getattr(options, name) is None and not said.get(name)]


def candidates(graph: SpikingGraph, options: NirOptions) -> list[Rules]:
    """Every combination of the open rules, the more usual ones first."""
    unsaid = open_rules(graph, options)
    lists: list[tuple[Any, ...]] = [
        usual if name in unsaid else (getattr(options, name),) for name, usual in _USUAL.items()
    ]
    places = sorted(product(*(range(len(own)) for own in lists)), key=sum)
    return [Rules(*(own[at] for own, at in zip(lists, place, strict=True))) for place in places]


def under(rules: Rules, graph: SpikingGraph) -> list[FloatNeurons]:
    """The layers with their `reset`, and all but the last with a clamp, which may be infinite."""
    layers = []
    for layer in graph.layers:
        last, clamp = layer is graph.layers[-1], layer.clamp
        if not last and (rules.floor or clamp is None):
            deepest = -layer.threshold.max(axis=(0, 1))
            floors = {"threshold": deepest, "zero": 0}.get(rules.floor or "none", -np.inf)
            clamp = np.full((2, len(deepest)), np.inf) if clamp is None else clamp.copy()
            clamp[0] = floors
        reset = layer.reset if last and graph.readout else rules.reset or layer.reset
        layers.append(replace(layer, reset=reset, clamp=clamp))
    if rules.polarity == "on-off":
        layers[0] = replace(layers[0], weights=layers[0].weights[..., ::-1])
    return layers
