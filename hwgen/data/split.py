"""One split of a data set, as every reader returns it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from hwgen.binning import Sensor
from hwgen.errors import HwgenError

Shape = tuple[int, int, int]
SplitName = Literal["train", "test"]

# The label of every image in a sample of data that has none.
NO_LABEL = -1

_SPLIT = re.compile(
    "(?:(?P<train>train|training)|(?P<test>test|testing)|(?P<validation>val|valid|validation))"
    "(?:[-_ ]?(?:set|data|images))?"
)


def split_named(name: str) -> str | None:
    """Which of train, test and validation a folder's or an array's name means."""
    found = _SPLIT.fullmatch(name.lower())
    return found.lastgroup if found else None


@dataclass(frozen=True)
class Split:
    """Labelled images, N x height x width x channels, or else `Recordings`.

    Near copies, such as the frames of one GTSRB track, share a number in `groups`, so that a
    validation split can keep them together. `class_names` is None where classes are only numbers.
    `folders` are the class folders as they are spelt, if the data has such.
    `sensor` is the one that recordings were read for, or else the one that their files state.
    """

    images: NDArray[Any]
    labels: NDArray[np.int64]
    groups: NDArray[np.int64]
    class_names: tuple[str, ...] | None
    folders: tuple[str, ...] | None = None
    sensor: Sensor | None = None


@dataclass(frozen=True)
class Request:
    """What is asked of a reader. With no `shape`, the images keep their own.

    A `seed` asks for a sample, which needs no labels, in place of the first `limit` images.
    """

    split: SplitName
    shape: Shape | None
    limit: int | None
    class_names: tuple[str, ...] | None
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.split not in ("train", "test"):
            raise HwgenError(f"there is no split {self.split!r}; choose train or test")
        if self.limit is not None and self.limit < 1:
            raise HwgenError(f"the limit is {self.limit} images; it must be at least 1")

    @property
    def sample(self) -> bool:
        return self.seed is not None

    def served_by(self, source: "Source") -> "Request":
        """A sample comes from the test split of data that has no other."""
        only_test = self.sample and not source.has("train") and source.has("test")
        return replace(self, split="test") if only_test else self

    def pick(self, labels: NDArray[np.int64], groups: NDArray[np.int64]) -> NDArray[np.intp]:
        """The images to read. In a sample the classes take turns, as do the groups of a class."""
        if not self.sample:
            return np.arange(len(labels))[: self.limit]
        order = np.random.default_rng(self.seed).permutation(len(labels))
        order = order[in_turns(groups[order])]
        return order[in_turns(labels[order])][: self.limit]


def in_turns(keys: NDArray[np.int64]) -> NDArray[np.intp]:
    """The order that takes the first of each key, then the second of each, and so on."""
    by_key = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.intp)
    turns[by_key] = np.arange(len(keys)) - np.searchsorted(keys[by_key], keys[by_key])
    return np.argsort(turns, kind="stable")


class Source(Protocol):
    """A data set that has been found, but not yet opened."""

    @property
    def path(self) -> Path: ...

    def looks_whole(self) -> bool:
        """False for a leftover, which should not compete with a real data set beside it."""

    def has(self, split: SplitName) -> bool: ...

    def read(self, request: Request) -> Split: ...
