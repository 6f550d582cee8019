"""What a user may fix in a NIR import. A setting that is None is the file's, or is searched for."""

from collections.abc import Sequence
from dataclasses import dataclass

from hwgen.binning import BinningOptions
from hwgen.conversion.options import Options
from hwgen.errors import check_choice
from hwgen.nirgraph import FLOORS, POLARITIES, RESETS
from hwgen.options import EVENTS


@dataclass(frozen=True)
class NirOptions(BinningOptions):
    reset: str | None = None
    floor: str | None = None
    polarity: str | None = None
    delta: int | None = None
    max_ticks: int | None = None
    weight_bits: int | None = None
    classes: Sequence[str] | None = None
    input_shape: tuple[int, int, int] | None = None
    coding: str = EVENTS

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("coding for a NIR graph", self.coding, [EVENTS])
        for name, choices in ("reset", RESETS), ("floor", FLOORS), ("polarity", POLARITIES):
            if (value := getattr(self, name)) is not None:
                check_choice(name, value, choices)
        # These have the limits that they have for ONNX.
        shared = "delta", "max_ticks", "weight_bits", "classes"
        Options(**{name: getattr(self, name) for name in shared})
