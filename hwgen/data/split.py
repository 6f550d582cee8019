"""One split of a data set, as every reader returns it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, int, int]
SplitName = Literal["train", "test"]


@dataclass(frozen=True)
class Split:
    """Labelled images, N x height x width x channels.

    Near copies, such as the frames of one GTSRB track, share a number in `groups`, so that a
    validation split can keep them together. `class_names` is None where classes are only numbers.
    """

    images: NDArray[np.uint8]
    labels: NDArray[np.int64]
    groups: NDArray[np.int64]
    class_names: tuple[str, ...] | None


@dataclass(frozen=True)
class Request:
    """What `load_split` asks of a reader."""

    split: SplitName
    shape: Shape
    limit: int | None
    class_names: tuple[str, ...] | None


class Source(Protocol):
    """A data set that has been found, but not yet opened."""

    @property
    def path(self) -> Path: ...

    def looks_whole(self) -> bool:
        """False for a leftover, which should not compete with a real data set beside it."""

    def read(self, request: Request) -> Split: ...
