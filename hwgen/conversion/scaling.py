"""How a model's input follows from pixels: as the user says, or as the model scores best."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwgen.conversion.risk import log_softmax, unit_values
from hwgen.errors import HwgenError
from hwgen.graph import FloatGraph, FloatLayer, Floats, with_input
from hwgen.options import flag
from hwgen.schema import parse

Values = float | Sequence[float]
ASK = "give the scaling that it was trained with: --input-range LOW HIGH, or --mean and --std"

# Without smoothing, the largest logits would win wherever every answer is right.
_SMOOTHING = 0.001
# Means and deviations this close are the same scaling.
_SAME = 0.01
_LEAST_STD = 0.0001
# A scaling that is more points than this behind the best does not tie, however few the images.
_WIDEST_TIE = 1


@dataclass(frozen=True)
class Scaling:
    """Black to white becomes `input_range`; then `mean` is subtracted and `std` divides.

    With `bgr` the colours are reversed before all that.
    """

    name: str
    input_range: tuple[float, ...] = (0.0, 1.0)
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    bgr: bool = False

    @classmethod
    def recorded(cls, record: Mapping[str, Any]) -> "Scaling":
        return parse(cls, {field.name: record[field.name] for field in fields(cls)})

    def apply(self, images: NDArray[np.uint8]) -> Floats:
        return self.on_units(unit_values(images))

    def on_units(self, values: Floats) -> Floats:
        scale, offset = self._affine()
        return ((values[..., ::-1] if self.bgr else values) * scale + offset).astype(np.float32)

    def folded_into(self, graph: FloatGraph) -> FloatGraph:
        """The graph that takes 0 for black and 1 for white."""
        graph = with_input(graph, *self._affine())
        first, *later = graph.layers
        assert isinstance(first, FloatLayer)
        weights = first.weights[..., :: -1 if self.bgr else 1].copy()
        return replace(graph, layers=(replace(first, weights=weights), *later))

    def inverted(self) -> "Scaling":
        return replace(self, input_range=self.input_range[::-1])

    def recoloured(self) -> "Scaling":
        return replace(self, bgr=not self.bgr)

    @property
    def options(self) -> str:
        plain = Scaling("")
        given = [
            f"{flag(name)} {' '.join(f'{value:g}' for value in getattr(self, name))}"
            for name in ("input_range", "mean", "std")
            if getattr(self, name) != getattr(plain, name)
        ]
        return (" ".join(given) or "--input-range 0 1") + " --bgr" * self.bgr

    def _affine(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        low, high = self.input_range
        return np.divide(high - low, self.std), np.subtract(low, self.mean) / self.std


_USUAL = (
    Scaling("0..1"),
    Scaling("0..255", (0.0, 255.0)),
    Scaling("-1..1", (-1.0, 1.0)),
    Scaling("-0.5..0.5", (-0.5, 0.5)),
)
_BY_CHANNELS = {
    1: (Scaling("MNIST", mean=(0.1307,), std=(0.3081,)),),
    3: (
        Scaling("ImageNet", mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
        Scaling("CIFAR-10", mean=(0.4914, 0.4822, 0.4465), std=(0.247, 0.2435, 0.2616)),
    ),
}


def given_scaling(
    input_range: Sequence[float] | None, mean: Values | None, std: Values | None, channels: int
) -> Scaling | None:
    given = {"input_range": input_range, "mean": mean, "std": std}
    numbers = {name: _numbers(name, value) for name, value in given.items() if value is not None}
    if not numbers:
        return None
    scaling = Scaling("as given", **numbers, bgr=False)
    if len(scaling.input_range) != 2 or len(set(scaling.input_range)) != 2:
        raise HwgenError("--input-range takes two different values: of black, and of white")
    for option, values in ("--mean", scaling.mean), ("--std", scaling.std):
        if len(values) not in (1, channels):
            raise HwgenError(
                f"{option} has {len(values)} values, and the model's input has {channels} "
                f"channel{'s' * (channels > 1)}; give one value, or one for each channel"
            )
    if min(scaling.std) < _LEAST_STD:
        raise HwgenError(f"--std is {min(scaling.std):g}; it must be above {_LEAST_STD:g}")
    if input_range is None and max(scaling.mean + scaling.std) > 2:
        raise HwgenError(
            "--mean and --std apply to pixels of 0..1, and these look too large for that; "
            "add --input-range 0 255, or --input-range 0 1 if they are right"
        )
    return scaling


def _numbers(name: str, given: Values) -> tuple[float, ...]:
    try:
        return tuple(np.asarray_chkfinite(given, float).ravel().tolist())
    except (TypeError, ValueError):
        raise HwgenError(f"{flag(name)} is {given}; give finite numbers") from None


def usual_scalings(images: NDArray[np.uint8]) -> list[Scaling]:
    usual = [*_USUAL, *_BY_CHANNELS.get(images.shape[3], ())]
    values = unit_values(images)
    mean, std = (
        tuple(figure(values, axis=(0, 1, 2), dtype=float).round(4).tolist())
        for figure in (np.mean, np.std)
    )
    known = any(np.allclose([mean, std], [s.mean, s.std], atol=_SAME) for s in usual)
    own = Scaling("the data's mean and deviation", mean=mean, std=std)
    return usual if known or not min(std) else [*usual, own]


@dataclass(frozen=True, eq=False)
class Score:
    """The float model's answers with a scaling, which of them are right, and its cross-entropy."""

    scaling: Scaling
    answers: NDArray[np.intp]
    right: NDArray[np.bool_]
    loss: float

    @classmethod
    def of(cls, scaling: Scaling, values: Floats, labels: NDArray[np.int64]) -> "Score":
        logs = log_softmax(values)
        loss = -logs[np.arange(len(labels)), labels].mean() - _SMOOTHING * logs.mean()
        answers = values.argmax(axis=1)
        return cls(scaling, answers, answers == labels, float(loss))

    @property
    def accuracy(self) -> float:
        return 100 * float(self.right.mean())

    def outdoes(self, other: "Score") -> bool:
        """By more than luck could."""
        lead = self.right.sum() - other.right.sum()
        return bool(lead > 2 * math.sqrt((self.right != other.right).sum()))


def leaders(scores: Sequence[Score]) -> list[Score]:
    """The most accurate, and those that luck could have put behind it, by rising loss."""
    best = max(scores, key=lambda score: score.accuracy)

    def tied(score: Score) -> bool:
        return not best.outdoes(score) and best.accuracy - score.accuracy <= _WIDEST_TIE

    return sorted(filter(tied, scores), key=lambda score: score.loss)


def beats_chance(score: Score, labels: NDArray[np.int64]) -> bool:
    """Whether it is clearly better than always naming the commonest class."""
    chance = np.bincount(labels).max() / len(labels)
    luck = 3 * math.sqrt(chance * (1 - chance) / len(labels))
    return bool(score.right.mean() > chance + max(luck, (1 - chance) / 5))
