"""The network file: a zip archive of `network.json` and raw arrays of weights and borders."""

import json
import math
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from hwgen.binning import Binning
from hwgen.border import Border
from hwgen.coding import Coding
from hwgen.errors import HwgenError, check_range, concerning
from hwgen.files import replacing
from hwgen.geometry import Shape, Window
from hwgen.layers import MAX_POTENTIAL, AveragePool, Conv, Layer, MaxPool, Reset
from hwgen.network import MAX_WEIGHTS, Activity, Network
from hwgen.options import EVENTS
from hwgen.preprocess import LocalContrast
from hwgen.schema import parse

FORMAT = "hwgen-network"
# Each version only adds to the one before, so one reader serves all.
VERSION = 5
SUFFIX = ".snn"
_HEADER = "network.json"
_BORDER_TYPE = "<i4"
_MAX_UNPACKED_BYTES = 2 * MAX_WEIGHTS

_Potentials = list[Annotated[int, Field(ge=-MAX_POTENTIAL, le=MAX_POTENTIAL)]]


@dataclass(frozen=True)
class _StoredBorder:
    rows: tuple[int, ...]
    columns: tuple[int, ...]


@dataclass(frozen=True)
class _StoredConv:
    kind: Literal["conv"]
    name: str
    window: Window
    bias: _Potentials
    threshold: _Potentials
    start: _Potentials
    clamp: tuple[int, int] | None
    reset: Reset
    border: _StoredBorder | None = None


@dataclass(frozen=True)
class _StoredPool:
    kind: Literal["maxpool", "averagepool"]
    name: str
    window: Window


def _kind_of_coding(stored: object) -> str:
    return EVENTS if isinstance(stored, dict) and stored.get("name") == EVENTS else "generator"


@dataclass(frozen=True)
class _StoredNetwork:
    name: str
    input_shape: Shape
    contrast: LocalContrast | None
    coding: Annotated[
        Annotated[Coding, Tag("generator")] | Annotated[Binning, Tag(EVENTS)],
        Discriminator(_kind_of_coding),
    ]
    layers: list[Annotated[_StoredConv | _StoredPool, Field(discriminator="kind")]]
    select: int
    delta: int
    max_ticks: int
    class_names: tuple[str, ...]
    dataset: str | None
    activity: Activity | None
    provenance: dict[str, Any]


def write_network(network: Network, path: Path) -> None:
    """Equal networks give equal bytes: the archive holds no time stamp."""
    stored = _StoredNetwork(**_common(network), layers=list(map(_store, network.layers)))
    header = {"format": FORMAT, "version": VERSION, "network": asdict(stored)}
    members = {_HEADER: json.dumps(header).encode()}
    for layer in network.layers:
        if isinstance(layer, Conv):
            members[_weights_member(layer.name)] = layer.weights.tobytes()
            if layer.border:
                tables = np.array([layer.biases, layer.thresholds], _BORDER_TYPE)
                members[_border_member(layer.name)] = tables.tobytes()
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_network(path: Path) -> Network:
    with concerning(path):
        try:
            with zipfile.ZipFile(path) as archive:
                return _read(archive)
        # zipfile raises RuntimeError, or its subclass, where damage reads as an unknown feature.
        except (
            zipfile.BadZipFile,
            zlib.error,
            OSError,
            EOFError,
            RuntimeError,
            KeyError,
            ValueError,
        ) as error:
            raise HwgenError(
                f"damaged, or not a network file ({error}); `hwgen train` writes one"
            ) from None


def _read(archive: zipfile.ZipFile) -> Network:
    unpacked = sum(member.file_size for member in archive.infolist())
    check_range("the unpacked size in bytes", unpacked, 0, _MAX_UNPACKED_BYTES)
    match json.loads(archive.read(_HEADER)):
        case {"format": kind, "version": int(version)} as header if kind == FORMAT and version > 0:
            if version > VERSION:
                raise HwgenError(
                    f"format version {version} is newer than this hwgen reads ({VERSION}); "
                    "upgrade hwgen"
                )
            stored = parse(_StoredNetwork, header["network"])
        case _:
            raise ValueError(f"{_HEADER} names no format and version")
    layers = tuple(_restore(layer, archive) for layer in stored.layers)
    return Network(**_common(stored), layers=layers)


def _store(layer: Layer) -> _StoredConv | _StoredPool:
    if isinstance(layer, MaxPool):
        return _StoredPool("maxpool", layer.name, layer.window)
    if isinstance(layer, AveragePool):
        return _StoredPool("averagepool", layer.name, layer.window)
    bias, threshold, start = layer.bias.tolist(), layer.threshold.tolist(), layer.start.tolist()
    border = _StoredBorder(layer.border.rows, layer.border.columns) if layer.border else None
    return _StoredConv(
        "conv", layer.name, layer.window, bias, threshold, start, layer.clamp, layer.reset, border
    )


def _restore(layer: _StoredConv | _StoredPool, archive: zipfile.ZipFile) -> Layer:
    if isinstance(layer, _StoredPool):
        return (MaxPool if layer.kind == "maxpool" else AveragePool)(layer.name, layer.window)
    weights = np.frombuffer(archive.read(_weights_member(layer.name)), np.int8)
    kernels = len(layer.bias), layer.window.rows.kernel, layer.window.columns.kernel
    weights = weights.reshape(*kernels, len(weights) // max(1, math.prod(kernels))).copy()
    bias, threshold, start = (
        np.array(values, np.int32) for values in (layer.bias, layer.threshold, layer.start)
    )
    border = _restore_border(layer.name, layer.border, archive) if layer.border else None
    return Conv(
        layer.name, layer.window, weights, bias, threshold, start, layer.clamp, layer.reset, border
    )


def _restore_border(layer: str, border: _StoredBorder, archive: zipfile.ZipFile) -> Border:
    values = np.frombuffer(archive.read(_border_member(layer)), _BORDER_TYPE).astype(np.int32)
    bias, threshold = values.reshape(2, len(set(border.rows)), len(set(border.columns)), -1)
    with concerning(f"layer {layer}"):
        return Border(border.rows, border.columns, bias, threshold)


def _weights_member(layer: str) -> str:
    return f"{layer}.weights"


def _border_member(layer: str) -> str:
    return f"{layer}.border"


def _common(value: Network | _StoredNetwork) -> dict[str, Any]:
    """The fields that are stored as they are."""
    return {f.name: getattr(value, f.name) for f in fields(value) if f.name != "layers"}
