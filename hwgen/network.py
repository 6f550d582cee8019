"""A converted network: everything that can change a result."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwgen.binning import Binning, BinningOptions
from hwgen.coding import Coding
from hwgen.errors import HwgenError, check_range, concerning
from hwgen.geometry import Shape
from hwgen.layers import MAX_POTENTIAL, Conv, Layer
from hwgen.options import MAX_CLASSES
from hwgen.preprocess import LocalContrast, encode

MAX_TICKS = 2**14 - 1
MAX_SELECT = 64
MAX_SIDE = 1024
MAX_NEURONS = 2**22
MAX_WEIGHTS = 2**26
INPUT = "input"

Codes = NDArray[Any]
"""What a core takes: int8 codes by image, row, column and channel, or `beats.Recordings`."""


class Result(NamedTuple):
    """One image's class, the ticks that it took, and whether `delta` decided or the tick limit."""

    label: int
    ticks: int
    by_delta: bool


@dataclass(frozen=True)
class Activity:
    """Measured means for one image, for the planner: ticks, and spikes by layer, input first."""

    ticks: float
    spikes: tuple[float, ...]
    crowding: tuple[float, ...] = ()
    """By layer: how many times as many windows its input's spikes meet as evenly spread ones.

    Spikes in the middle of a map lie in more windows than those at its edge. Empty if unknown.
    """

    def __post_init__(self) -> None:
        check_range("the mean of ticks", self.ticks, 1, MAX_TICKS)
        for spikes in self.spikes:
            check_range("a mean of spikes", spikes, 0, MAX_NEURONS * MAX_TICKS)
        for crowding in self.crowding:
            check_range("crowding", crowding, 0, MAX_NEURONS)
        if self.crowding and len(self.crowding) != len(self.spikes) - 1:
            raise HwgenError("the activity's crowding needs one value for each layer")


def check_limits(shapes: list[Shape], weights: int) -> None:
    for shape in shapes:
        check_range("a map's height", shape.height, 1, MAX_SIDE)
        check_range("a map's width", shape.width, 1, MAX_SIDE)
    check_range("the count of neurons", sum(shape.size for shape in shapes), 1, MAX_NEURONS)
    check_range("the count of weights", weights, 1, MAX_WEIGHTS)
    check_range("the count of classes", shapes[-1].channels, 2, MAX_CLASSES)


@dataclass(frozen=True, eq=False)
class Network:
    """The layers hold the values that run: the first one's thresholds include `select`."""

    name: str
    input_shape: Shape
    contrast: LocalContrast | None
    coding: Coding | Binning
    layers: tuple[Layer, ...]
    select: int
    delta: int
    max_ticks: int
    class_names: tuple[str, ...]
    dataset: str | None = None
    activity: Activity | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_range("select", self.select, 1, MAX_SELECT)
        check_range("max_ticks", self.max_ticks, 1, MAX_TICKS)
        check_range("delta", self.delta, 1, MAX_TICKS)
        if self.binning:
            self.binning.check(self.input_shape, self.max_ticks)
        if not self.layers or not all(isinstance(self.layers[end], Conv) for end in (0, -1)):
            raise HwgenError("a network must start and end with a convolution or a dense layer")
        names = self.layer_names
        if len(set(names)) < len(names) or not all(
            map(re.compile(r"[a-z]\w*", re.A).fullmatch, names)
        ):
            raise HwgenError(f"layer names must be distinct identifiers, such as conv1: {names}")
        if self.activity and len(self.activity.spikes) != len(names):
            raise HwgenError(f"activity must give the spikes of each of {', '.join(names)}")
        convs = [layer for layer in self.layers if isinstance(layer, Conv)]
        check_limits(self.shapes, sum(layer.weights.size for layer in convs))
        if self.shapes[-1] != (1, 1, len(self.class_names)):
            raise HwgenError(
                f"the last layer gives {self.shapes[-1]}, not one output for each of "
                f"{len(self.class_names)} classes"
            )
        for layer in convs:
            with concerning(f"layer {layer.name}"):
                if (layer.clamp is None) != (layer is self.layers[-1]):
                    raise HwgenError("hidden layers need a clamp, and the output must have none")
                floor, ceiling = self.potential_range(layer)
                reach = max(-floor, ceiling) + layer.largest_step
                check_range("the largest potential", reach, 0, MAX_POTENTIAL)

    @property
    def binning(self) -> Binning | None:
        """An event network's. An image network has none."""
        return self.coding if isinstance(self.coding, Binning) else None

    @property
    def continuous(self) -> bool:
        return bool(self.binning and self.binning.continuous)

    @property
    def generator(self) -> Coding:
        """An image network's."""
        assert isinstance(self.coding, Coding)
        return self.coding

    @cached_property
    def shapes(self) -> list[Shape]:
        """The shape of the input, and then of each layer's output."""
        shapes = [self.input_shape]
        for layer in self.layers:
            with concerning(f"layer {layer.name}"):
                shapes.append(layer.output(shapes[-1]))
        return shapes

    @property
    def layer_names(self) -> list[str]:
        return [INPUT, *(layer.name for layer in self.layers)]

    def potential_range(self, layer: Conv) -> tuple[int, int]:
        """The clamp, or for the output layer a range that `max_ticks` ticks cannot leave."""
        if layer.clamp:
            return layer.clamp
        reach = int(np.abs(layer.start).max()) + self.max_ticks * layer.largest_step
        return -reach, reach

    def with_settings(
        self,
        *,
        select: int | None = None,
        delta: int | None = None,
        max_ticks: int | None = None,
        seed: int | None = None,
        **events: Any,
    ) -> "Network":
        """A copy with the given settings in place of its own. `events` are `BinningOptions`."""
        select = _setting("select", select, self.select)
        changed = replace(
            self,
            layers=self._layers_at(select),
            select=select,
            delta=_setting("delta", delta, self.delta),
            max_ticks=_setting("max_ticks", max_ticks, self.max_ticks),
            coding=self._coding_with(seed, BinningOptions(**events)),
        )
        return replace(changed, activity=self._activity_of(changed))

    def _coding_with(self, seed: int | None, events: BinningOptions) -> Coding | Binning:
        if isinstance(self.coding, Binning):
            if seed is not None:
                raise HwgenError(f"{self.name} takes events, and so has no seed; leave it out")
            return events.binning(self.input_shape, self.coding)
        for name, value in vars(events).items():
            if value is not None and value is not False:
                raise HwgenError(f"{name} is for events, and {self.name} takes images")
        return replace(self.coding, seed=_setting("seed", seed, self.coding.seed))

    def _activity_of(self, changed: "Network") -> Activity | None:
        """A rough guess: `select` slows all layers, and a lead takes ticks in proportion."""
        if not (own := self.activity):
            return None
        slower = changed.select / self.select
        ticks = min(max(own.ticks * (slower * changed.delta / self.delta), 1), changed.max_ticks)
        inputs, *later = (spikes * (ticks / own.ticks) for spikes in own.spikes)
        return Activity(ticks, (inputs, *(spikes / slower for spikes in later)), own.crowding)

    def _layers_at(self, select: int) -> tuple[Layer, ...]:
        """Scale the first layer's thresholds up, and later biases down, as their inputs slow."""
        check_range("select", select, 1, MAX_SELECT)
        ratio = select / self.select
        first, *later = self.layers
        assert isinstance(first, Conv)
        clamp = first.clamp and (
            int(np.floor(first.clamp[0] * ratio)),
            int(np.ceil((first.clamp[1] + 1) * ratio)) - 1,
        )
        start = _scaled(first.start, ratio)
        first = replace(
            first.with_tables(first.biases, np.maximum(_scaled(first.thresholds, ratio), 1)),
            start=start.clip(*clamp) if clamp else start,
            clamp=clamp,
        )
        return first, *(
            layer.with_tables(_scaled(layer.biases, 1 / ratio), layer.thresholds)
            if isinstance(layer, Conv)
            else layer
            for layer in later
        )

    def encode(self, images: ArrayLike) -> Codes:
        """The input codes of one picture or a batch of them, after all pre-processing.

        An event network takes one recording or a list of them, and gives the beats of each.
        """
        from hwgen.data import as_recordings, fit_images

        if self.binning:
            return as_recordings(images, self.binning.sensor)
        return encode(fit_images(images, self.input_shape), self.contrast)

    def predict(self, images: ArrayLike) -> list[Result]:
        """Classify pictures or recordings in the golden model."""
        from hwgen.evaluate import classify

        return classify(self, self.encode(images)).results

    def follow(self, recording: ArrayLike) -> list[Result]:
        """All decisions on one recording, as a continuous core makes them."""
        from hwgen.continuous import decisions

        if not self.binning or len(recordings := self.encode(recording)) != 1:
            raise HwgenError("only an event network follows a recording, and one at a time")
        return [result for _, result in decisions(self, recordings[0])]

    def save(self, path: str | Path) -> None:
        from hwgen.netfile import write_network

        write_network(self, Path(path))


def _setting(name: str, given: object, own: int) -> int:
    if given is None:
        return own
    if not isinstance(given, int | np.integer):
        raise HwgenError(f"{name} is {given!r}; it must be a whole number")
    return int(given)


def _scaled(values: NDArray[np.int32], ratio: float) -> NDArray[np.int32]:
    scaled: NDArray[np.float64] = np.rint(values * ratio).clip(-MAX_POTENTIAL, MAX_POTENTIAL)
    return scaled.astype(np.int32)
