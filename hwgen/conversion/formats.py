"""Sends a model to the converter for its format, with the options that this one takes."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from hwgen.conversion.options import FrameOptions, Options
from hwgen.data import holds_recordings
from hwgen.data.event_files import BYTES_PER_EVENT
from hwgen.errors import HwgenError
from hwgen.network import Network
from hwgen.nirgraph.options import NirOptions
from hwgen.options import EVENTS, flag

_ONNX_OPTIONS, _FRAME_OPTIONS, _NIR_OPTIONS = (
    {f.name for f in fields(kind)} for kind in (Options, FrameOptions, NirOptions)
)
OPTION_NAMES = sorted(_ONNX_OPTIONS | _FRAME_OPTIONS | _NIR_OPTIONS)


def convert_any(model: object, data: Any, name: str, given: Mapping[str, Any]) -> Network:
    """An option that is None or False counts as not given."""
    for option in given.keys() - OPTION_NAMES:
        raise HwgenError(f"unknown option {option}; choose from {', '.join(OPTION_NAMES)}")
    given = {key: value for key, value in given.items() if value is not None and value is not False}
    if is_nir(model):
        from hwgen.nirgraph.pipeline import convert_graph

        _refuse(given.keys() - _NIR_OPTIONS, "a NIR graph, which spikes already")
        return convert_graph(model, data, name, NirOptions(**given))

    _refuse(given.keys() - _ONNX_OPTIONS - _FRAME_OPTIONS, "a model that is no .nir file")
    if data is None:
        raise HwgenError("give --data, with images or recordings like those that trained the model")
    if given.get("coding") == EVENTS or are_recordings(data):
        from hwgen.conversion.frames import convert_frames

        _refuse(given.keys() - _FRAME_OPTIONS, "a model of frames of events")
        return convert_frames(model, data, name, FrameOptions(**given))

    from hwgen.conversion.pipeline import convert_model

    _refuse(given.keys() - _ONNX_OPTIONS, "a model of images")
    return convert_model(model, data, name, Options(**given))


def is_nir(model: object) -> bool:
    if isinstance(model, str | os.PathLike):
        return Path(model).suffix.lower() == ".nir"
    return type(model).__name__ == "NIRGraph"


def are_recordings(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return holds_recordings(Path(data))
    while (isinstance(data, tuple | list) or getattr(data, "dtype", None) == "O") and len(data):
        data = data[0]
    if isinstance(data, str | os.PathLike):
        return Path(data).suffix.lower() in BYTES_PER_EVENT
    return isinstance(data, Mapping) or bool(getattr(getattr(data, "dtype", None), "names", None))


def _refuse(names: set[str], subject: str) -> None:
    if names:
        flags = ", ".join(map(flag, sorted(names)))
        raise HwgenError(f"leave out {flags}: there is no such setting for {subject}")
