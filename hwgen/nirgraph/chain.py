"""Reads a NIR graph, and puts its nodes in the order in which a spike meets them."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import nir
import numpy as np

from hwgen.errors import HwgenError
from hwgen.importing.failures import failing_as, quoted

SAVE_AGAIN = "write it again with nir.write"
_SUPPORTED = (
    *("IF", "I", "Conv1d", "Conv2d", "Affine", "Linear", "Scale", "SumPool2d", "AvgPool2d"),
    *("Flatten", "Identity", "Input", "Output"),
)
_LEAKY = "is leaky, and hwgen's neurons do not leak; train the model with IF neurons"
_REASONS = dict.fromkeys(("LIF", "CubaLIF", "LI", "CubaLI"), _LEAKY) | {
    "Delay": "delays spikes, and in hwgen a spike crosses all layers within its tick; remove it"
}


class Node(NamedTuple):
    name: str
    value: Any

    @property
    def kind(self) -> str:
        return type(self.value).__name__

    def __str__(self) -> str:
        return f"node {quoted(self.name)} ({self.kind})"


def read_graph(path: Path) -> nir.NIRGraph:
    if not path.is_file():
        raise HwgenError("no such file; give the path of a .nir file")
    with failing_as("this is not a whole NIR file", SAVE_AGAIN):
        # The library's check of types refuses many files of earlier releases.
        return nir.read(path, type_check=False)


def chain_of(graph: nir.NIRGraph) -> list[Node]:
    """The nodes from the input to the output, with nested graphs opened."""
    nodes = {name: Node(name, value) for name, value in graph.nodes.items()}
    edges = list(graph.edges)
    while inner := next((node for node in nodes.values() if node.kind == "NIRGraph"), None):
        nodes, edges = _opened(inner, nodes, edges)
    sources: dict[str, set[str]] = {name: set() for name in nodes}
    for edge in edges:
        for name in set(edge) - set(nodes):
            raise HwgenError(f"an edge names {quoted(name)}, which is no node; {SAVE_AGAIN}")
        sources[edge[1]].add(edge[0])
    try:
        order = list(TopologicalSorter(sources).static_order())
    except CycleError as cycle:
        loop = " and ".join(str(nodes[name]) for name in sorted(set(cycle.args[1]))[:4])
        raise HwgenError(
            f"the graph is recurrent, through {loop}; hwgen takes feed-forward chains of IF neurons"
        ) from None
    chain = [Node(name, _without_leak(nodes[name].value)) for name in order]
    for node in chain:
        if node.kind not in _SUPPORTED:
            otherwise = f"is not supported; hwgen takes {', '.join(_SUPPORTED)}"
            raise HwgenError(f"{node} {_REASONS.get(node.kind, otherwise)}")
        targets = sum(node.name in names for names in sources.values())
        if max(targets, len(sources[node.name])) > 1:
            raise HwgenError(f"the graph branches at {node}; hwgen takes one chain of layers")
    for earlier, later in pairwise(chain):
        if earlier.name not in sources[later.name]:
            raise HwgenError(f"no edge leads from {earlier} to {later}; join all in one chain")
    if not chain or chain[0].kind != "Input":
        raise HwgenError("the graph does not start with an Input node; add one")
    return chain


def _without_leak(value: Any) -> Any:
    """snnTorch's IF neuron is `Leaky(beta=1)`. It exports tau = dt / (1 - beta), r = tau / dt."""
    if isinstance(value, nir.LIF) and np.isposinf([value.tau, value.r]).all():
        return nir.IF(np.ones_like(value.v_threshold), value.v_threshold, value.v_reset)
    return value


def _opened(
    inner: Node, nodes: dict[str, Node], edges: list[tuple[str, str]]
) -> tuple[dict[str, Node], list[tuple[str, str]]]:
    """An edge may name a nested graph, or a node in it as `graph.node`."""
    prefix, graph = f"{inner.name}.", inner.value

    def port(name: str, ports: dict[str, Any]) -> list[str]:
        return [prefix + own for own in ports] if name == inner.name else [name]

    outer = [
        (start, end)
        for source, target in edges
        for start in port(source, graph.outputs)
        for end in port(target, graph.inputs)
    ]
    others = {name: node for name, node in nodes.items() if node is not inner}
    own = {prefix + name: Node(prefix + name, value) for name, value in graph.nodes.items()}
    return others | own, outer + [(prefix + start, prefix + end) for start, end in graph.edges]
