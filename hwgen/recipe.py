"""A recipe: all the settings that turn a data set into a network."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hwgen.binning import Binning, BinningOptions, Sensor
from hwgen.errors import HwgenError, check_choice, check_range, concerning
from hwgen.geometry import Shape
from hwgen.network import MAX_NEURONS, MAX_SELECT, MAX_TICKS
from hwgen.options import CODINGS, DEFAULT_CODING, DEFAULT_TICK_US, EVENTS
from hwgen.preprocess import LocalContrast
from hwgen.schema import parse, read_toml
from hwgen.topology import has_polarities, is_topology, parse_topology

# An event network sees few spikes in a tick.
_EVENT_DEFAULTS = {"max_ticks": 128, "percentile": 90, "tuning": {"patience": 1}, EVENTS: {}}


@dataclass(frozen=True)
class Augmentation:
    """The largest random change to a training picture. All but `degrees` are fractions."""

    degrees: float = 10.0
    zoom: float = 0.1
    shift: float = 0.05
    gain: float = 0.0
    erase: float = 0.0
    warp: float = 0.0
    overlay: float = 0.0

    def __post_init__(self) -> None:
        check_range("degrees", self.degrees, 0, 180)
        for name in "zoom", "shift", "gain", "erase", "warp", "overlay":
            check_range(name, getattr(self, name), 0, 0.9)


@dataclass(frozen=True)
class Schedule:
    epochs: int = 20
    learning_rate: float = 0.005
    weight_decay: float = 0.05
    batch: int = 128

    def __post_init__(self) -> None:
        check_range("epochs", self.epochs, 0, 10_000)
        check_range("learning_rate", self.learning_rate, 1e-9, 1)
        check_range("weight_decay", self.weight_decay, 0, 1)
        check_range("batch", self.batch, 2, 65_536)


@dataclass(frozen=True)
class Tuning(Schedule):
    """Training through `ticks` ticks. The loss at tick t counts t ** `patience` times.

    By layer, `spike_cost` is the loss for each 1,000 spikes a tick, and `spike_budget` is the most
    spikes a tick. `sparsity` is the share of a layer's weights that are held at zero.
    """

    epochs: int = 8
    learning_rate: float = 0.003
    weight_decay: float = 0.01
    ticks: int = 4
    patience: float = 0.0
    spike_cost: dict[str, float] = field(default_factory=dict)
    spike_budget: dict[str, float] = field(default_factory=dict)
    sparsity: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("ticks", self.ticks, 1, 64)
        check_range("patience", self.patience, 0, 8)
        for layer, cost in self.spike_cost.items():
            check_range(f"spike_cost.{layer}", cost, 0, 1000)
        for layer, budget in self.spike_budget.items():
            check_range(f"spike_budget.{layer}", budget, 1, MAX_NEURONS)
        for layer, share in self.sparsity.items():
            check_range(f"sparsity.{layer}", share, 0, 0.99)


@dataclass(frozen=True)
class EventInput:
    """The `BinningOptions`, and how recordings are taught: in windows of `window` ticks.

    An epoch has at least `lessons` windows. `moved_digits` adds simulated recordings of MNIST.
    """

    sensor: tuple[int, int] | None = None
    crop: tuple[int, int] | None = None
    downscale: int | None = None
    tick_us: int = DEFAULT_TICK_US
    window: int | None = None
    lessons: int = 10_000
    moved_digits: bool = False

    def __post_init__(self) -> None:
        check_range("events.window", 1 if self.window is None else self.window, 1, MAX_TICKS)
        check_range("events.lessons", self.lessons, 1, 10_000_000)

    def binning(self, shape: Shape, sensor: Sensor) -> Binning:
        return BinningOptions(sensor, self.crop, self.downscale, self.tick_us).binning(shape)


@dataclass(frozen=True)
class Recipe:
    """`delta` is searched on validation data unless it is given."""

    topology: str
    coding: str
    select: int
    dataset: str | None = None
    class_names: tuple[str, ...] | None = None
    contrast: LocalContrast | None = None
    events: EventInput | None = None
    augment: Augmentation = Augmentation()
    training: Schedule = Schedule()
    tuning: Tuning = field(default_factory=Tuning)
    validation: float = 0.1
    percentile: float = 99.0
    weight_bits: int = 4
    delta: int | None = None
    max_ticks: int = 16
    tolerance: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        shapes = parse_topology(self.topology)
        for layer in self.tuning.sparsity:
            check_choice("layer in sparsity", layer, [s.name for s in shapes if not s.pool])
        hidden = [layer.name for layer in shapes[:-1]]
        if not hidden and (self.tuning.spike_cost or self.tuning.spike_budget):
            raise HwgenError("spike_cost and spike_budget are for hidden layers, and there is none")
        for setting in "spike_cost", "spike_budget":
            for layer in getattr(self.tuning, setting):
                check_choice(f"layer in {setting}", layer, hidden)
        if self.class_names and len(set(self.class_names)) < len(self.class_names):
            raise HwgenError("class_names has a name twice; give each class its own")
        check_choice("coding", self.coding, (*CODINGS, EVENTS))
        self._check_input(shapes[0].source.channels)
        check_range("select", self.select, 1, MAX_SELECT)
        check_range("training.epochs", self.training.epochs, 1, 10_000)
        check_range("validation", self.validation, 0.01, 0.5)
        check_range("percentile", self.percentile, 50, 100)
        check_range("weight_bits", self.weight_bits, 2, 8)
        check_range("max_ticks", self.max_ticks, 1, MAX_TICKS)
        check_range("delta", 1 if self.delta is None else self.delta, 1, MAX_TICKS)
        check_range("tolerance", self.tolerance, 0, 100)
        check_range("seed", self.seed, 0, 2**32 - 1)

    def _check_input(self, channels: int) -> None:
        if (self.coding == EVENTS) != bool(self.events):
            raise HwgenError(
                f"the coding {self.coding} is for images, so it takes no recordings, no [events] "
                "table, and none of --sensor, --crop, --downscale and --tick-us"
            )
        if not self.events:
            check_choice("count of an image's channels", channels, (1, 3))
            return
        check_choice("count of an event input's channels", channels, (1, 2))
        for_images = {
            "contrast": self.contrast,
            "select": self.select != 1,
            "augment.gain": self.augment.gain,
            "augment.overlay": self.augment.overlay,
        }
        for setting, given in for_images.items():
            if given:
                raise HwgenError(f"{setting} is for images; leave it out for events")


def load_recipe(source: str | Path, coding: str | None, overrides: dict[str, Any]) -> Recipe:
    """Read a recipe file, or make the default recipe for a topology string.

    A file's table for `coding` overrides the rest of it, a file its `base`, and `overrides` all.
    With no `coding`, a table of events, or an input of two channels, asks for events.
    """
    files = recipe_files(source)
    whole = _merged({"topology": source}, *reversed(files.values()))
    takes_events = EVENTS in whole or has_polarities(str(whole["topology"]))
    coding = coding or (EVENTS if takes_events else DEFAULT_CODING)
    defaults: dict[str, Any] = {"coding": coding, "select": 2 if coding == "spikesel" else 1}
    defaults |= _EVENT_DEFAULTS if coding == EVENTS else {}
    if not files:
        if is_topology(str(source)):
            return parse(Recipe, _merged(defaults, {"topology": str(source)}, overrides))
        raise HwgenError(
            f"{str(source)!r} is neither a recipe file nor a topology; a topology starts with "
            "HEIGHTxWIDTHxCHANNELS, as in 28x28x1-16c4s2-10 or 28x28x1-300-10"
        )
    with concerning(" or its base ".join(map(str, files))):
        settings = [defaults]
        for common in reversed(files.values()):
            tables = {name: common.pop(name, {}) for name in CODINGS}
            if coding == EVENTS and any(tables.values()):
                raise HwgenError(f"the tables {', '.join(CODINGS)} are for images; leave them out")
            if not isinstance(own := tables.get(coding, {}), dict) or "coding" in common | own:
                raise HwgenError(f"--coding picks the coding, from the tables {', '.join(CODINGS)}")
            settings += common, own
        return parse(Recipe, _merged(*settings, overrides))


def recipe_files(source: str | Path) -> dict[Path, dict[str, Any]]:
    """The settings in the file `source`, then in its base, and so on. A topology has no file."""
    files: dict[Path, dict[str, Any]] = {}
    path = Path(source)
    while path.is_file():
        with concerning(path):
            files[path] = read_toml(path, "a recipe")
            if "base" not in files[path]:
                break
            path = path.parent / str(files[path].pop("base"))
            if not path.is_file():
                raise HwgenError(f"its base {path} is not a file; give its path from the recipe")
            if any(map(path.samefile, files)):
                raise HwgenError(f"its base {path} leads back to it; remove one `base`")
    return files


def _merged(*tables: dict[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for table in tables:
        for key, value in table.items():
            nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = _merged(merged[key], value) if nested else value
    return merged
