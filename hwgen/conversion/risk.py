"""Estimates the accuracy that a conversion will lose on images that the model has not seen.

A model is rarely in doubt about its own training images, and doubtful images are the ones that a
conversion gets wrong. So some images are moved, and some spliced from two. An answer is scored by
the probability that the float model gives it, which needs no labels and varies less than they do.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwgen.graph import FloatGraph, Floats, logits

_SPLICED_SHARE = 1 / 4
_MOVED_SHARE = 1 / 3
# The largest move, as a share of the shorter side. A signal or a list of features stays in place.
_MOVE = 1 / 16
_CLOSE_CALLS = 128
# A model's probabilities are sharpened until it is this sure on average, or as sure as it is right.
_CONFIDENCE = 0.97
# Against 1 for a loss. Gains and losses that cancel may not do so on other images.
_CREDIT_FOR_A_GAIN = 0.8


def unit_values(images: NDArray[np.uint8]) -> Floats:
    return np.divide(images, 255, dtype=np.float32)


def log_softmax(values: Floats) -> Floats:
    logs: Floats = values - np.logaddexp.reduce(values, axis=-1, keepdims=True)
    return logs


def sharpness(values: Floats, accuracy: float) -> float:
    """The factor on logits, 1 or more, that keeps a timid model from excusing wrong answers."""
    for factor in np.geomspace(1, 2**16, 65).tolist():
        if np.exp(log_softmax(values * factor).max(axis=1)).mean() >= min(accuracy, _CONFIDENCE):
            break
    return float(factor)


def credit_for(values: Floats) -> Floats:
    """By image and class: how much less likely that answer is to be right than the model's."""
    chances = np.exp(log_softmax(values))
    credit: Floats = chances - chances.max(axis=1, keepdims=True)
    return credit


def credit_by_labels(right: NDArray[np.bool_], labels: NDArray[np.int64], classes: int) -> Floats:
    """By image and class: what that answer gains on the model's, which is `right` or not."""
    truth = np.equal.outer(labels, range(classes))
    return np.where(right[:, None], truth - 1, truth * _CREDIT_FOR_A_GAIN).astype(np.float32)


def harder(images: NDArray[np.uint8], count: int) -> NDArray[np.uint8]:
    """`count` of the images. A spliced one takes its first rows or columns from another."""
    rng = np.random.default_rng(0)
    mixed = images[np.arange(count) % len(images)]
    sides = images.shape[1:3]
    reach = round(min(sides) * _MOVE)
    for index in np.flatnonzero(rng.random(count) < _MOVED_SHARE):
        lines = ((np.arange(n) + rng.integers(-reach, reach + 1)).clip(0, n - 1) for n in sides)
        mixed[index] = mixed[index][np.ix_(*lines)]
    axes = [axis for axis in (0, 1) if sides[axis] > 1] or [2]
    for index in np.flatnonzero(rng.random(count) < _SPLICED_SHARE):
        axis = rng.choice(axes)
        own, other = (np.moveaxis(image, axis, 0) for image in (mixed[index], rng.choice(images)))
        cut = round(rng.uniform(0.25, 0.75) * len(own))
        own[:cut] = other[:cut]
    return mixed


@dataclass(frozen=True, eq=False)
class CloseCalls:
    """The images with the narrowest leads, which show a loss long before any answer changes.

    `density` is the share of all images whose lead lies within one logit, if leads spread evenly.
    """

    images: NDArray[np.uint8]
    logits: Floats
    density: float

    def loss(self, values: NDArray[np.floating]) -> float:
        """The points of accuracy that errors like those of these logits cost on all images.

        Their scale does not count. An error e in a lead overturns half of the leads m below |e|,
        each at a cost of tanh(m / 2).
        """
        if (agreement := np.vdot(values, self.logits)) <= 0:
            return math.inf
        slope = agreement / np.vdot(self.logits, self.logits)
        half = _leads(values / slope - self.logits, self.logits) / 2
        return 100 * self.density * float(np.mean(np.logaddexp(half, -half) - np.log(2)))


@dataclass(frozen=True, eq=False)
class Yardstick:
    images: NDArray[np.uint8]
    credit: Floats
    close: CloseCalls


def make_yardstick(
    graph: FloatGraph, images: NDArray[np.uint8], count: int, sharpness: float
) -> Yardstick:
    """The graph's logits must be centred."""
    images = harder(images, count)
    values = logits(graph, unit_values(images)) * sharpness
    leads = _leads(values, values)
    close = leads.argsort(kind="stable")[: min(count // 16, _CLOSE_CALLS)]
    density = len(close) / count / max(2 * float(leads[close].mean()), 0.1)
    return Yardstick(images, credit_for(values), CloseCalls(images[close], values[close], density))


def _leads(values: NDArray[np.floating], ranked_by: Floats) -> NDArray[np.floating]:
    """Each image's value for its first class, less that for its second."""
    rivals = ranked_by.argsort(axis=1, kind="stable")[:, -2:]
    return np.diff(np.take_along_axis(values, rivals, axis=1))[:, 0]
