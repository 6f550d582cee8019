"""Compiles a trained CNN into a spiking-network FPGA design.

Each function imports what it needs when it is called, so that the command line starts quickly.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwgen.errors import HwgenError
from hwgen.options import DEFAULT_BOARD

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    import nir

    from hwgen.data import Data
    from hwgen.design import Design
    from hwgen.link.driver import Connection
    from hwgen.network import Network

__all__ = ["HwgenError", "compile", "connect", "convert", "load", "to_nir"]


def load(
    net: str | Path,
    coding: str | None = None,
    *,
    select: int | None = None,
    delta: int | None = None,
    max_ticks: int | None = None,
    seed: int | None = None,
    **events: Any,
) -> Network:
    """Open a bundled network by name, or a network file, and override the given settings.

    An event network also takes `sensor`, `crop`, `downscale`, `tick_us` and `continuous`.
    """
    from hwgen.bundled import open_network

    network = open_network(net, coding)
    return network.with_settings(
        select=select, delta=delta, max_ticks=max_ticks, seed=seed, **events
    )


def convert(
    model: object, data: Data | None = None, *, name: str = "converted", **options: Any
) -> Network:
    """Convert a model, and print a summary on standard error.

    `model` is the path of an ONNX or NIR file, a torch module, or a `nir.NIRGraph`. `data` is a
    path, an array of images, or a pair (images or recordings, labels). The `options` are those of
    `hwgen convert`, such as `mean=0.5`, `tune=True` or `reset="zero"`.
    """
    from hwgen.conversion.formats import convert_any
    from hwgen.conversion.summary import summarise

    network = convert_any(model, data, name, options)
    print(summarise(network.provenance["conversion"]), file=sys.stderr)
    return network


def to_nir(network: Network) -> nir.NIRGraph:
    """The network as a NIR graph. Rules for which NIR has no field are in its metadata."""
    from hwgen.nirgraph.export import graph_of

    return graph_of(network)


def compile(
    network: Network,
    *,
    board: str | Path = DEFAULT_BOARD,
    arch: str | None = None,
    input_bytes: int | None = None,
    layers: Mapping[str, str] | None = None,
    share: float | None = None,
    target_fps: float | None = None,
    reloadable: bool = False,
) -> Design:
    """Plan the hardware of `network`. The board `none` lifts the limit on its size.

    With no `arch` it is `hybrid` if that fits, and else `auto`. `layers` fixes parts of the plan,
    such as `{"conv2": "npu,lanes=1"}`. The design keeps to a `share` of the device, and is the
    smallest that reaches `target_fps`. A `reloadable` one takes retrained networks over the link.
    """
    from hwgen.board.catalog import find_board
    from hwgen.overrides import read_overrides
    from hwgen.planner import make_design
    from hwgen.wishes import Wishes

    device = None if board == "none" else find_board(board)
    overrides = tuple(read_overrides(network, layers or {}))
    wishes = Wishes(arch, input_bytes, overrides, share, target_fps, reloadable)
    return make_design(network, device, wishes)


def connect(
    design: Design, port: str = "auto", network: Network | None = None
) -> AbstractContextManager[Connection]:
    """Open the link to a board that holds `design`. The port `sim` is a simulated board.

    A reloadable board is given `network` in place of the design's own.
    """
    from hwgen.link import driver

    return driver.connect(design, port, network)
