"""Recordings as training material: windows of them, as each input's count of spikes by step.

An event network has no biases, so it answers to its input's spikes and not to the time between
them. A step therefore takes as many spikes as the recording has in `span` ticks on average, and
no lesson is wasted on a pause.
"""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hwgen.beats import Beats, recordings_of
from hwgen.binning import Binning, Sensor
from hwgen.coding import Coding
from hwgen.continuous import MOST_TICKS
from hwgen.data import find_dataset, load_recordings, load_split, own_sensor
from hwgen.data.holdout import training_hash
from hwgen.errors import HwgenError
from hwgen.geometry import Shape
from hwgen.golden_events import count_ticks, spike_keys
from hwgen.preprocess import encode
from hwgen.raster import ceil_div
from hwgen.recipe import Recipe
from hwgen.topology import LayerShape
from hwgen.training import saccades
from hwgen.training.augment import distort
from hwgen.training.cnn import Cnn
from hwgen.training.examples import Examples
from hwgen.training.material import Labelled, class_names_of, parts_of

# The share of windows that open with their recording. Live input starts anywhere in a motion.
_FROM_THE_START = 0.3
_HARD_RUNS = 3000


class Spikes:
    """The inputs that fire in each of some recordings, in order."""

    def __init__(
        self, part: Labelled, binning: Binning, shape: Shape, steps: int, span: int
    ) -> None:
        self.labels, self._shape = torch.from_numpy(part.labels), shape
        self._inputs: list[NDArray[np.unsignedinteger]] = []
        self._step_sizes: list[float] = []
        for beats in part.codes:
            keys = np.unique(spike_keys(binning, shape, beats, MOST_TICKS))
            ticks = count_ticks(binning, beats)
            self._inputs.append((keys % shape.size).astype(np.min_scalar_type(shape.size)))
            self._step_sizes.append(len(keys) * min(span / ticks, 1 / steps))

    @property
    def silent(self) -> bool:
        return not any(self._step_sizes)

    def counts(self, indices: Tensor, starts: Tensor, steps: int) -> Tensor:
        """Spikes so far by step, window and channel. `starts` run from 0, the earliest, to 1."""
        counts = np.empty((steps, len(indices), self._shape.size), np.float32)
        for window, (index, start) in enumerate(
            zip(indices.tolist(), starts.tolist(), strict=True)
        ):
            inputs, size = self._inputs[index], self._step_sizes[index]
            first = round(start * (len(inputs) - steps * size))
            for step in range(steps):
                taken = inputs[first : first + round((step + 1) * size)]
                counts[step, window] = np.bincount(taken, minlength=self._shape.size)
        return torch.from_numpy(counts).view(steps, -1, *self._shape).permute(0, 1, 4, 2, 3)


class Windows:
    """An epoch's first lessons are of recordings, and the rest of moved digits."""

    def __init__(self, recipe: Recipe, data: Path, shapes: list[LayerShape]) -> None:
        events, shape = recipe.events, shapes[0].source
        assert events
        sensor = events.sensor and Sensor(*events.sensor)
        split = load_recordings(data, "train", sensor, class_names=recipe.class_names)
        # No event need reach the sensor's edge.
        least = shape.width, shape.height
        sensor = split.sensor or Sensor(*map(max, own_sensor(split.images), least))
        self._binning = events.binning(shape, sensor)
        self._binning.check(shape, recipe.max_ticks)
        self.coding: Coding | Binning = self._binning
        self.class_names = class_names_of(recipe, split, shapes[-1].output.channels)
        self.taught, self.validation = parts_of(recipe, split, split.images)
        self.data_hash = training_hash(*self.taught)
        self._limits, self._steps = recipe.augment, recipe.tuning.ticks
        self.span = ceil_div(events.window or ceil_div(recipe.max_ticks, 2), self._steps)
        self._taught, self._held = (
            Spikes(part, self._binning, shape, self._steps, self.span)
            for part in (self.taught, self.validation)
        )
        if self._taught.silent:
            raise HwgenError("no event of the recordings lies within the crop; change --crop")
        self._real = len(self.taught.labels) * ceil_div(events.lessons, len(self.taught.labels))
        self._digits = self._moved_digits(shape, len(split.labels)) if events.moved_digits else None

    def _moved_digits(self, shape: Shape, recordings: int) -> Examples:
        whole = Binning(Sensor(shape.width, shape.height), self._binning.tick_us)
        digits = tuple(map(str, range(10)))
        if (shape, self._binning, self.class_names) != (saccades.SENSOR, whole, digits):
            raise HwgenError(
                "moved_digits is for N-MNIST: the classes 0 to 9, and an input of 34x34x2 that "
                "sees a whole sensor of 34x34; leave it out for other data"
            )
        if self._steps * self.span * whole.tick_us > saccades.ROUND_US:
            raise HwgenError(
                f"moved digits last {saccades.ROUND_US:,} microseconds; lower window or tick_us"
            )
        split = load_split(find_dataset("mnist"), "train", saccades.DIGIT)
        # N-MNIST's recordings show MNIST's digits in order, so these include all that are held out.
        return Examples(encode(split.images, None)[recordings:], split.labels[recordings:])

    def __len__(self) -> int:
        return self._real + len(self._digits or ())

    def lesson(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        steps = int(torch.randint(self._steps, ())) + 1
        counts, labels = self._counts(indices, steps)
        return (counts[-1] / steps).contiguous(memory_format=torch.channels_last), labels

    def samples(self, indices: Tensor) -> Tensor:
        return self._counts(indices, self._steps)[0][-1] / self._steps

    def tuning_lesson(self, indices: Tensor, cnn: Cnn) -> tuple[Tensor, Tensor, Tensor]:
        counts, labels = self._counts(indices, self._steps)
        values = counts.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        return values, labels, cnn(values[-len(labels) :] / self._steps)

    @torch.no_grad()
    def float_accuracy(self, cnn: Cnn) -> float:
        labels, steps = self._held.labels, self._steps
        answers = [
            cnn(self._held.counts(part, torch.zeros(len(part)), steps)[-1] / steps).argmax(1)
            for part in torch.arange(len(labels)).split(256)
        ]
        return 100 * int((torch.cat(answers) == labels).sum()) / len(labels)

    def hard(self) -> Labelled:
        """The recordings, and copies that start late in their first half."""
        recordings, labels = self.validation
        copies = min(ceil_div(_HARD_RUNS, len(labels)), 10)
        starts = _starts(copies * len(labels)).view(copies, -1) / 2
        starts[0] = 0

        def late(beats: Beats, start: float) -> Beats:
            return beats[int(start * len(beats)) :]

        cut = (late(*pair) for row in starts.tolist() for pair in zip(recordings, row, strict=True))
        return Labelled(recordings_of(cut), np.tile(labels, copies))

    def _counts(self, indices: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """Distorted spikes so far, by step, window and channel, and the windows' labels."""
        real = indices[indices < self._real] % len(self._taught.labels)
        drawn = indices[indices >= self._real] - self._real
        counts, labels = [], []
        if len(real):
            ticks = steps * self.span
            plain = self._taught.counts(real, _starts(len(real)), steps).transpose(0, 1)
            moved = distort(plain.flatten(1, 2) / ticks, self._limits, mode="nearest")
            counts.append((moved * ticks).round().unflatten(1, (steps, -1)).transpose(0, 1))
            labels.append(self._taught.labels[real])
        if self._digits and len(drawn):
            digits, own = self._digits.batch(drawn)
            times = torch.arange(steps + 1.0) * self.span * self._binning.tick_us
            times = times + _starts(len(drawn))[:, None] * (saccades.ROUND_US - times[-1])
            counts.append(saccades.event_counts(distort(digits, self._limits), times))
            labels.append(own)
        return torch.cat(counts, dim=1), torch.cat(labels)


def _starts(count: int) -> Tensor:
    return ((torch.rand(count) - _FROM_THE_START) / (1 - _FROM_THE_START)).clamp(min=0)
