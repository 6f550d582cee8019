"""What a network learns from. The pipeline treats pictures and recordings alike through it."""

from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from hwgen.binning import Binning
from hwgen.coding import Coding
from hwgen.data import Split, load_split
from hwgen.data.holdout import hold_out, training_hash
from hwgen.errors import HwgenError
from hwgen.network import Codes
from hwgen.preprocess import encode
from hwgen.recipe import Recipe
from hwgen.topology import LayerShape
from hwgen.training.augment import distort
from hwgen.training.cnn import Cnn
from hwgen.training.examples import Examples


class Labelled(NamedTuple):
    codes: Codes
    labels: NDArray[np.int64]


class Material(Protocol):
    """Its length is the lessons in an epoch. A step of tuning covers `span` ticks."""

    coding: Coding | Binning
    class_names: tuple[str, ...]
    taught: Labelled
    validation: Labelled
    data_hash: str
    span: int

    def __len__(self) -> int: ...

    def lesson(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        """The CNN's inputs with fresh distortions, and their labels."""

    def samples(self, indices: Tensor) -> Tensor:
        """The CNN's inputs, for scaling its layers."""

    def tuning_lesson(self, indices: Tensor, cnn: Cnn) -> tuple[Tensor, Tensor, Tensor]:
        """What a `Course` takes."""

    def float_accuracy(self, cnn: Cnn) -> float: ...

    def hard(self) -> Labelled:
        """Harder copies of the validation data, of which too few fail to tell settings apart."""


def class_names_of(recipe: Recipe, split: Split, outputs: int) -> tuple[str, ...]:
    names = recipe.class_names or split.class_names
    classes = len(names) if names else int(split.labels.max()) + 1
    if classes != outputs:
        raise HwgenError(
            f"the topology ends in {outputs} outputs, but there are {classes} classes; "
            f"end it with -{classes}"
        )
    return names or tuple(map(str, range(classes)))


def parts_of(recipe: Recipe, split: Split, codes: Codes) -> tuple[Labelled, Labelled]:
    """What is taught, and what is held out."""
    held = hold_out(split, recipe.validation, recipe.seed)
    return Labelled(codes[~held], split.labels[~held]), Labelled(codes[held], split.labels[held])


class Pictures:
    span = 1

    def __init__(self, recipe: Recipe, data: Path, shapes: list[LayerShape]) -> None:
        split = load_split(data, "train", shapes[0].source, class_names=recipe.class_names)
        self.coding: Coding | Binning = Coding(recipe.coding, signed=recipe.contrast is not None)
        self.class_names = class_names_of(recipe, split, shapes[-1].output.channels)
        self.taught, self.validation = parts_of(
            recipe, split, encode(split.images, recipe.contrast)
        )
        self.data_hash = training_hash(*self.taught)
        self._taught, self._held = Examples(*self.taught), Examples(*self.validation)
        self._limits = recipe.augment

    def __len__(self) -> int:
        return len(self._taught)

    def lesson(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        values, labels = self._taught.batch(indices)
        return distort(values, self._limits), labels

    def samples(self, indices: Tensor) -> Tensor:
        return self._taught.batch(indices)[0]

    def tuning_lesson(self, indices: Tensor, cnn: Cnn) -> tuple[Tensor, Tensor, Tensor]:
        values, labels = self.lesson(indices)
        return values, labels, cnn(values)

    def float_accuracy(self, cnn: Cnn) -> float:
        return self._held.accuracy(cnn)

    def hard(self) -> Labelled:
        return Labelled(self._held.distorted(self._limits).codes, self._held.labels)
