"""The labelled recordings that settle an event network's conversion."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hwgen.beats import HALF_RANGE_US, Recordings
from hwgen.binning import Binning, Sensor
from hwgen.data import Split, load_recordings
from hwgen.data.checks import listing
from hwgen.errors import HwgenError
from hwgen.golden_events import count_ticks
from hwgen.network import MAX_TICKS

Names = Sequence[str] | None
DELTAS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
# A score below this gets a note, since a wrong setting is the likely cause.
DOUBTFUL_PERCENT = 80
SHARED_NOTE = "the same recordings chose and checked the settings; score others with eval"


def labelled_sample(data: Any, sensor: Sensor | None, classes: Names, count: int) -> Split:
    load = partial(load_recordings, data, "train", sensor, class_names=classes)
    # Only a plain read refuses data with no labels, or with nothing but a test split.
    load(limit=1)
    return load(limit=count, seed=0)


def class_names(outputs: int, classes: Names, sample: Split | None) -> tuple[str, ...]:
    names = classes or (sample and sample.class_names) or tuple(map(str, range(outputs)))
    if len(names) != outputs:
        raise HwgenError(
            f"the graph has {outputs} outputs for {len(names)} classes ({listing(names)}); "
            "give --classes a name for each output, in their order"
        )
    if sample and sample.labels.max() >= outputs:
        raise HwgenError(
            f"the graph has {outputs} outputs, and a recording has the label "
            f"{sample.labels.max()}; pass the data that it was trained on"
        )
    return tuple(names)


def length_us(binning: Binning, recordings: Recordings, percentile: float = 95) -> float:
    """By default of a long recording. One stray time stamp must not set it."""
    clock = replace(binning, tick_us=1)
    return float(np.percentile([count_ticks(clock, own) for own in recordings], percentile))


def tick_limit(length_us: float, tick_us: int) -> int:
    """The ticks in that time, or the most that a network can count."""
    return min(math.ceil(length_us / tick_us), MAX_TICKS, (HALF_RANGE_US - 1) // tick_us)
