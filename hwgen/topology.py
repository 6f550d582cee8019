"""Reads a topology string such as `32x32x3-6c5s1-6p2s2-84-43`."""

import re
from collections import Counter
from dataclasses import dataclass

from hwgen.errors import HwgenError, check_choice, concerning
from hwgen.geometry import Shape, Window
from hwgen.layers import AveragePool, MaxPool
from hwgen.network import check_limits

_COUNT = "[1-9][0-9]{0,8}"
_INPUT = re.compile(f"({_COUNT})x({_COUNT})x({_COUNT})")
_SLIDING = re.compile(f"({_COUNT})([cpa])({_COUNT})(?:s({_COUNT}))?(?:p([0-9]{{1,9}}))?")
_GRAMMAR = (
    "write HEIGHTxWIDTHxCHANNELS, then layers such as 6c5s1 (convolution), 6c5s1p2 (padded), "
    "6p2s2 (max pool), 6a2s2 (average pool) or 84 (dense), joined by '-'"
)
PoolKind = type[MaxPool] | type[AveragePool]
_POOLS: dict[str, PoolKind] = {"p": MaxPool, "a": AveragePool}


@dataclass(frozen=True)
class LayerShape:
    name: str
    pool: PoolKind | None
    window: Window
    source: Shape
    output: Shape


def is_topology(text: str) -> bool:
    return bool(_INPUT.fullmatch(text.lower().split("-")[0]))


def has_polarities(text: str) -> bool:
    """Whether the input has two channels, as only events have."""
    return is_topology(text) and text.split("-")[0][-2:].lower() == "x2"


def parse_topology(text: str) -> list[LayerShape]:
    with concerning(f"topology {text!r}"):
        head, *parts = text.lower().split("-")
        if not (found := _INPUT.fullmatch(head)) or not parts:
            raise HwgenError(_GRAMMAR)
        shape = Shape(*map(int, found.groups()))
        check_choice("count of input channels", shape.channels, (1, 2, 3))
        layers: list[LayerShape] = []
        seen: Counter[str] = Counter()
        for index, part in enumerate(parts, start=1):
            with concerning(repr(part)):
                kind, pool, window, channels = _parse_layer(part, shape)
                output = window.output(shape, channels)
            seen[kind] += 1
            name = "output" if index == len(parts) else f"{kind}{seen[kind]}"
            layers.append(LayerShape(name, pool, window, shape, output))
            shape = output
        if layers[0].pool or layers[-1].pool or shape.size != shape.channels:
            raise HwgenError("it must not start with a pool, and must end with a dense layer")
        check_limits(
            [layers[0].source, *(layer.output for layer in layers)],
            sum(
                layer.window.area * layer.source.channels * layer.output.channels
                for layer in layers
                if not layer.pool
            ),
        )
        return layers


def _parse_layer(part: str, shape: Shape) -> tuple[str, PoolKind | None, Window, int]:
    if re.fullmatch(_COUNT, part):
        return "fc", None, Window.whole(shape), int(part)
    if not (found := _SLIDING.fullmatch(part)):
        raise HwgenError(f"not a layer; {_GRAMMAR}")
    channels, letter, kernel, stride, padding = found.groups()
    pool = _POOLS.get(letter)
    if pool and int(channels) != shape.channels:
        raise HwgenError(f"a pool keeps the {shape.channels} channels of its input")
    stride = stride or (kernel if pool else 1)
    window = Window.square(int(kernel), int(stride), int(padding or 0))
    return "pool" if pool else "conv", pool, window, int(channels)
