"""The spikes of one image, as the paths of a raster plot, and its picture."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hwgen import golden
from hwgen.network import Codes, Network, Result
from hwgen.raster import ceil_div

MOST_NEURONS = 48
MOST_TICKS = 64
_PICTURE_SIDE = 128


@dataclass(frozen=True)
class Panel:
    """One layer. The paths have a unit for each tick across, and for each of `rows` down.

    `fired` counts the neurons that fire within the ticks drawn.
    """

    name: str
    neurons: int
    fired: int
    rows: int
    positive: str
    negative: str


@dataclass(frozen=True)
class Trace:
    result: Result
    ticks: int
    panels: list[Panel]


def trace(network: Network, codes: Codes) -> Trace:
    """`codes` is a batch of one image."""
    drawn: list[list[NDArray[np.int8]]] = []
    for tick in golden.run(network, codes):
        if len(drawn) < MOST_TICKS:
            drawn.append([spikes.flatten() for spikes in tick.spikes])
    layers = zip(network.layer_names, zip(*drawn, strict=True), strict=True)
    panels = [_panel(name, np.stack(spikes, axis=1)) for name, spikes in layers]
    return Trace(tick.decided[0], len(drawn), panels)


def picture_uri(image: NDArray[np.uint8]) -> str | None:
    """A small PNG to put in the page, unless the channels are not those of a picture."""
    if image.shape[2] not in (1, 3):
        return None
    picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
    # Pillow's `thumbnail` can leave a thin picture with no rows.
    longest = max(*picture.size, _PICTURE_SIDE)
    width, height = (ceil_div(side * _PICTURE_SIDE, longest) for side in picture.size)
    picture = picture.resize((width, height))
    picture.save(png := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _panel(name: str, spikes: NDArray[np.int8]) -> Panel:
    """A large layer is mostly silent, so its rows are spread over the neurons that fire."""
    neurons, fired = len(spikes), np.flatnonzero(spikes.any(axis=1))
    if neurons > MOST_NEURONS:
        places = np.linspace(0, len(fired) - 1, min(len(fired), MOST_NEURONS))
        spikes = spikes[fired[places.round().astype(np.intp)]]
    return Panel(name, neurons, len(fired), len(spikes), _path(spikes > 0), _path(spikes < 0))


def _path(marks: NDArray[np.bool_]) -> str:
    return "".join(f"M{tick} {row}h.8" for row, tick in np.argwhere(marks).tolist())
