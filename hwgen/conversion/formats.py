"""Sends a model to the converter for its format, with the options that this one takes."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from hwgen.conversion.options import Options, flag
from hwgen.data import holds_recordings
from hwgen.errors import HwgenError
from hwgen.network import Network
from hwgen.nirgraph.options import NirOptions
from hwgen.options import EVENTS

_ONNX_OPTIONS, _NIR_OPTIONS = ({f.name for f in fields(kind)} for kind in (Options, NirOptions))
OPTION_NAMES = sorted(_ONNX_OPTIONS | _NIR_OPTIONS)


def convert_any(model: object, data: Any, name: str, given: Mapping[str, Any]) -> Network:
    """An option that is None or False counts as not given."""
    for option in given.keys() - OPTION_NAMES:
        raise HwgenError(f"unknown option {option}; choose from {', '.join(OPTION_NAMES)}")
    given = {key: value for key, value in given.items() if value is not None and value is not False}
    if is_nir(model):
        from hwgen.nirgraph.pipeline import convert_graph

        _refuse(given.keys() - _NIR_OPTIONS, "a NIR graph, which spikes already")
        return convert_graph(model, data, name, NirOptions(**given))

    from hwgen.conversion.pipeline import convert_model

    if given.get("coding") == EVENTS or _are_recordings(data):
        raise HwgenError(
            "an ONNX or torch model takes images, and does not say how events made its frames; "
            "for recordings, convert a spiking model from a .nir file, or use `hwgen train`"
        )
    _refuse(given.keys() - _ONNX_OPTIONS, "a model of images, only for a .nir file")
    if data is None:
        raise HwgenError("give --data, with images like those that trained the model")
    return convert_model(model, data, name, Options(**given))


def is_nir(model: object) -> bool:
    if isinstance(model, str | os.PathLike):
        return Path(model).suffix.lower() == ".nir"
    return type(model).__name__ == "NIRGraph"


def _are_recordings(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return holds_recordings(Path(data))
    while isinstance(data, tuple | list) and data:
        data = data[0]
    return bool(getattr(getattr(data, "dtype", None), "names", None))


def _refuse(names: set[str], subject: str) -> None:
    if names:
        flags = ", ".join(map(flag, sorted(names)))
        raise HwgenError(f"leave out {flags}: there is no such setting for {subject}")
