"""What a user may fix in a conversion. A setting that is None is searched for."""

from collections.abc import Sequence
from dataclasses import dataclass

from hwgen.beats import HALF_RANGE_US
from hwgen.binning import BinningOptions
from hwgen.coding import Coding
from hwgen.errors import HwgenError, check_choice, check_range
from hwgen.network import MAX_SELECT, MAX_TICKS
from hwgen.nirgraph import POLARITIES
from hwgen.options import DEFAULT_CODING, DEFAULT_MAX_DROP, EVENTS


@dataclass(frozen=True)
class Options:
    input_shape: tuple[int, int, int] | None = None
    input_range: Sequence[float] | None = None
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    bgr: bool = False
    classes: Sequence[str] | None = None
    max_drop: float = DEFAULT_MAX_DROP
    coding: str = DEFAULT_CODING
    select: int | None = None
    delta: int | None = None
    max_ticks: int | None = None
    weight_bits: int | None = None
    seed: int = 0
    tune: bool = False
    tune_epochs: int | None = None

    def __post_init__(self) -> None:
        check_range("max_drop", self.max_drop, 0, 100)
        for name, low, high in (
            ("select", 1, MAX_SELECT),
            ("delta", 1, MAX_TICKS),
            ("max_ticks", 1, MAX_TICKS),
            ("weight_bits", 2, 8),
            ("tune_epochs", 1, 10_000),
        ):
            if (value := getattr(self, name)) is not None:
                check_range(name, value, low, high)
                if not isinstance(value, int):
                    raise HwgenError(f"{name} is {value!r}; it must be a whole number")
        if self.classes and len(set(self.classes)) < len(self.classes):
            raise HwgenError("--classes has a name twice; give each output its own")
        if self.tune_epochs and not self.tune:
            raise HwgenError("--tune-epochs has no effect alone; add --tune")
        Coding(self.coding, signed=False, seed=self.seed)


@dataclass(frozen=True)
class EventOptions(BinningOptions):
    """Those of any model that becomes an event network."""

    polarity: str | None = None
    delta: int | None = None
    max_ticks: int | None = None
    weight_bits: int | None = None
    classes: Sequence[str] | None = None
    input_shape: tuple[int, int, int] | None = None
    coding: str = EVENTS

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("coding for an event network", self.coding, [EVENTS])
        if self.polarity is not None:
            check_choice("polarity", self.polarity, POLARITIES)
        # These have the limits that they have for images.
        shared = "delta", "max_ticks", "weight_bits", "classes"
        Options(**{name: getattr(self, name) for name in shared})


@dataclass(frozen=True)
class FrameOptions(EventOptions):
    frame_us: int | None = None
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    max_drop: float = DEFAULT_MAX_DROP

    def __post_init__(self) -> None:
        super().__post_init__()
        Options(max_drop=self.max_drop)
        if self.frame_us is not None:
            if not isinstance(self.frame_us, int):
                raise HwgenError(f"frame_us is {self.frame_us!r}; it must be a whole number")
            check_range("frame_us", self.frame_us, 1, HALF_RANGE_US - 1)
