"""From a model of frames of event counts, and recordings, to an event network."""

import math
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from hwgen.conversion import search
from hwgen.conversion.framing import ASK, settle_frames
from hwgen.conversion.options import FrameOptions
from hwgen.conversion.pacing import PERCENTILE, following, waiting
from hwgen.conversion.quantise import MOST_BITS, centred
from hwgen.conversion.recordings import (
    DELTAS,
    DOUBTFUL_PERCENT,
    SHARED_NOTE,
    class_names,
    labelled_sample,
    length_us,
    tick_limit,
)
from hwgen.conversion.risk import credit_by_labels
from hwgen.conversion.statistics import measure
from hwgen.data import Split, own_sensor
from hwgen.errors import HwgenError
from hwgen.evaluate import evaluate
from hwgen.graph import with_input
from hwgen.importing import Imported, import_model
from hwgen.layers import Layer
from hwgen.network import Network
from hwgen.nirgraph import POLARITIES
from hwgen.options import flag
from hwgen.progress import step

_RECORDINGS, _SCORED_RECORDINGS, _MEASURED_RECORDINGS = 1500, 300, 100
# Fewer recordings than this are not divided: they both choose and check.
_FEW_RECORDINGS = 600
_MOST_FRAMES = 256
_SPIKES, _PACES = (16, 48), (2, 4, 8)
_SHARE = 0.45


def convert_frames(model: object, data: Any, name: str, options: FrameOptions) -> Network:
    imported = _import(model, data, options)
    shape = imported.graph.input_shape
    binning = options.binning(shape)
    binning.check(shape, 1)
    sample = labelled_sample(data, binning.sensor, options.classes, _RECORDINGS)
    names = class_names(imported.graph.shapes[-1].channels, options.classes, sample)
    apart = len(sample.labels) >= _FEW_RECORDINGS
    cut = len(sample.labels) * 2 // 3 if apart else None
    taught, check = _part(sample, None, cut), _part(sample, cut, None)

    with step("trying frames"):
        scored = _part(taught, None, _SCORED_RECORDINGS)
        framing, scaling, tick_us = settle_frames(imported.graph, binning, scored, options)
        graph = centred(scaling.folded_into(imported.graph))
        right = framing.logits([graph], sample, _MOST_FRAMES)[0].argmax(axis=1) == sample.labels
    measured = taught.images[:_MEASURED_RECORDINGS]
    counts = np.array([framing.frames(own, _MOST_FRAMES).mean(axis=0) for own in measured])
    proof = imported.prove(scaling.on_units(counts))

    limit = tick_limit(length_us(binning, taught.images), tick_us)
    # An input of 1 is then a spike on every tick, so each tick adds its share of the biases.
    ticks = min(framing.frame_us / tick_us, limit) if framing.frame_us else limit
    statistics = measure(with_input(graph, ticks, 0), counts / np.float32(ticks))
    busy = float(np.percentile(counts[counts > 0], PERCENTILE)) / ticks
    bits, end = options.weight_bits or MOST_BITS, options.max_ticks or math.ceil(ticks)
    limits = sorted({options.max_ticks or math.ceil(limit * n / 3) for n in (1, 2, 3)})
    sets = [(taught.images, credit_by_labels(right[:cut], taught.labels, len(names)))]
    allowance, binning = _SHARE * options.max_drop, replace(binning, tick_us=tick_us)

    def tried(layers: tuple[Layer, ...], waits: bool) -> tuple[float, float, bool, Network]:
        # A lead means nothing before the end of the wait, and none can exceed the ticks.
        deltas = [options.delta] if options.delta else [end] if waits else DELTAS
        network = Network(name, shape, None, binning, layers, 1, 1, 1, names)
        stops = deltas, [end] if waits else limits
        network, bound = search.choose_stop(network, sets, *stops, allowance)
        activity = evaluate(network, measured, taught.labels[: len(measured)]).activity
        return max(bound, allowance), search.cost_of(activity), waits, network

    found = [tried(waiting(statistics, bits, end, spikes), True) for spikes in _SPIKES]
    found += [tried(following(statistics, bits, busy, pace), False) for pace in _PACES]
    *_, waits, network = min(found, key=lambda own: own[:2])

    result = evaluate(network, check.images, check.labels)
    float_accuracy = 100 * float(right[cut:].mean())
    if round(drop := float_accuracy - result.accuracy, 9) > options.max_drop:
        fixed = [n for n in ("weight_bits", "tick_us", "delta", "max_ticks") if getattr(options, n)]
        remedy = f"leave out {' and '.join(map(flag, fixed))}" if fixed else "try another --tick-us"
        raise HwgenError(
            f"accuracy drops by {drop:.2f} points on {result.images:,} recordings (float "
            f"{float_accuracy:.2f} %, spiking {result.accuracy:.2f} %), and --max-drop is "
            f"{options.max_drop:g}; {remedy}, use `hwgen train`, or accept the loss with a higher "
            "--max-drop"
        )
    notes = [] if apart else [SHARED_NOTE]
    if waits:
        notes.append(f"the neurons wait for the frame's end, so keep --max-ticks at {end}")
    if float_accuracy < DOUBTFUL_PERCENT:
        notes.append(f"if the float model should do better, {ASK}")
    settings = {
        "frame_us": framing.frame_us,
        "mean": list(scaling.mean),
        "std": list(scaling.std),
        "polarity": POLARITIES[scaling.bgr] if shape.channels == 2 else None,
        "tick_us": tick_us,
        "delta": network.delta,
        "max_ticks": network.max_ticks,
    }
    sources = {n: "chosen" if getattr(options, n) is None else "given" for n in settings}
    record = settings | {
        "format": "frames",
        "sources": {n: source for n, source in sources.items() if settings[n]},
        "input_shape": str(shape),
        "waits": waits,
        "proof": str(proof),
        "images": result.images,
        "split": "train",
        "float_accuracy": float_accuracy,
        "accuracy": result.accuracy,
        "ticks": result.ticks,
        "spikes": result.spikes,
        "max_drop": options.max_drop,
        "notes": notes,
    }
    provenance = {"hwgen": version("hwgen"), "conversion": record}
    return replace(network, activity=result.activity, provenance=provenance)


def _import(model: object, data: Any, options: FrameOptions) -> Imported:
    first = labelled_sample(data, None, options.classes, _MEASURED_RECORDINGS)
    width, height = options.sensor or first.sensor or own_sensor(first.images)
    width, height = (math.ceil(side / max(options.downscale or 1, 1)) for side in (width, height))
    imported = import_model(model, options.input_shape or (height, width, 2))
    shape = imported.graph.input_shape
    if shape.channels > 2:
        raise HwgenError(
            f"the model's input is {shape}, and frames of events have 2 channels, or 1 for both "
            "polarities; pass images like those that trained it"
        )
    if options.polarity and shape.channels == 1:
        raise HwgenError("the model has one channel for both polarities; leave out --polarity")
    return imported


def _part(sample: Split, start: int | None, stop: int | None) -> Split:
    """The classes take turns in a sample, so each part has them all."""
    part = slice(start, stop)
    return Split(sample.images[part], sample.labels[part], sample.groups[part], None)
