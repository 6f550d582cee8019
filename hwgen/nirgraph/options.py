"""What a user may fix in a NIR import. A setting that is None is the file's, or is searched for."""

from dataclasses import dataclass

from hwgen.conversion.options import EventOptions
from hwgen.errors import check_choice
from hwgen.nirgraph import FLOORS, RESETS


@dataclass(frozen=True)
class NirOptions(EventOptions):
    reset: str | None = None
    floor: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in ("reset", RESETS), ("floor", FLOORS):
            if (value := getattr(self, name)) is not None:
                check_choice(name, value, choices)
