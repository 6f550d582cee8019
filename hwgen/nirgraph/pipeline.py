"""From a NIR graph and recordings to an event network: fold, settle, check."""

import math
import os
from contextlib import suppress
from dataclasses import fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from hwgen.conversion.recordings import DOUBTFUL_PERCENT, SHARED_NOTE, class_names, labelled_sample
from hwgen.data import Split
from hwgen.errors import HwgenError, concerning
from hwgen.evaluate import evaluate
from hwgen.geometry import Shape
from hwgen.layers import Conv
from hwgen.network import Network
from hwgen.nirgraph.chain import chain_of, read_graph
from hwgen.nirgraph.folding import SpikingGraph, fold
from hwgen.nirgraph.integers import exact_step
from hwgen.nirgraph.options import NirOptions
from hwgen.nirgraph.record import recorded_in
from hwgen.nirgraph.reference import float_answers
from hwgen.nirgraph.rules import Rules, candidates, open_rules, under
from hwgen.nirgraph.settling import Builder, Choice, Search
from hwgen.options import flag
from hwgen.progress import step

_SETTINGS = "reset", "floor", "polarity", "tick_us", "delta", "max_ticks"
_SEARCH_RECORDINGS = 1000
# If at least this many are left over, they check the result in place of those that chose it.
_LEAST_CHECKED = 200
_CLEAR_ERRORS = 3


def convert_graph(model: Any, data: Any, name: str, given: NirOptions) -> Network:
    """`model` is a path or a `nir.NIRGraph`. With no `data`, no setting may be open."""
    is_path = isinstance(model, str | os.PathLike)
    with concerning(model if is_path else "the graph"):
        source = read_graph(Path(model)) if is_path else model
        graph = fold(chain_of(source), Shape(*given.input_shape) if given.input_shape else None)
        recorded = recorded_in(source.metadata)
    if given.polarity and graph.input_shape.channels == 1:
        raise HwgenError(
            "the graph has one input channel for both polarities; leave out --polarity"
        )
    stated = {f.name: v for f in fields(given) if (v := getattr(given, f.name)) is not None}
    options = replace(recorded.options, **stated)
    unsaid = open_rules(graph, options) + [n for n in _SETTINGS[4:] if not getattr(options, n)]
    binning = options.binning(graph.input_shape, recorded.binning)
    if data is None and unsaid:
        raise HwgenError(
            f"the graph does not say {', '.join(map(flag, unsaid))}; give them, or pass --data "
            "with labelled recordings to settle them on"
        )
    sample = (
        None
        if data is None
        else labelled_sample(data, binning.sensor, options.classes, 2 * _SEARCH_RECORDINGS)
    )
    names = class_names(len(graph.layers[-1].weights), options.classes, sample)
    builder = Builder(name, graph, binning, names)
    rules = _possible(builder, candidates(graph, options), options.weight_bits)
    if sample:
        taught = sample.images[:_SEARCH_RECORDINGS], sample.labels[:_SEARCH_RECORDINGS]
        search = Search(builder, *taught, options.delta, options.max_ticks, options.weight_bits)
        choice = search.settle(rules)
        network, record = _checked(builder, choice, sample, bool(unsaid))
    else:
        assert options.delta and options.max_ticks
        stop = options.delta, options.max_ticks
        choice = Choice(rules[0], *stop, builder.widest(options.weight_bits))
        network, record = builder.network(choice), {"notes": []}
        if recorded.activity and not set(stated) & {*_SETTINGS, "weight_bits"}:
            network = replace(network, activity=recorded.activity)
        else:
            record["notes"].append(
                "with no --data, accuracy is unchecked, the planner has to guess the activity, "
                "and weights and potentials keep their full width"
            )
    if graph.readout:
        record["notes"].append(
            "the graph ends in sums; output neurons were added that fire in proportion to them"
        )
    sources = dict.fromkeys(_SETTINGS, "file") | dict.fromkeys(unsaid, "chosen")
    sources |= {name: "given" for name in _SETTINGS if name in stated}
    record = _settings(graph, network, choice, sources) | record
    provenance = {"hwgen": version("hwgen"), "conversion": record}
    return replace(network, dataset=recorded.dataset, provenance=provenance)


def _possible(builder: Builder, tried: list[Rules], bits: int | None) -> list[Rules]:
    """A layer has one clamp, so channels that differ in their thresholds rule some floors out."""
    built = set()
    for reset, floor in {(rules.reset, rules.floor) for rules in tried}:
        with suppress(HwgenError):
            rules = replace(tried[0], reset=reset, floor=floor)
            builder.layers(Choice(rules, 1, 1, builder.widest(bits)))
            built.add((reset, floor))
    # If none is left, building the first says why.
    return [rules for rules in tried if (rules.reset, rules.floor) in built] or tried[:1]


def _checked(
    builder: Builder, choice: Choice, sample: Split, searched: bool
) -> tuple[Network, dict[str, Any]]:
    apart = len(sample.labels) >= _SEARCH_RECORDINGS + _LEAST_CHECKED
    part = slice(_SEARCH_RECORDINGS, None) if apart else slice(_SEARCH_RECORDINGS)
    recordings, labels = sample.images[part], sample.labels[part]
    network = builder.network(choice)
    found = evaluate(network, recordings, labels)
    chance = np.bincount(labels).max() / len(labels)
    error = math.sqrt(chance * (1 - chance) / len(labels))
    remedy = "check --classes, --sensor and --tick-us, and that x and y are not swapped"
    if searched and found.accuracy <= 100 * (chance + _CLEAR_ERRORS * error):
        raise HwgenError(
            f"the best setting gets {found.accuracy:.1f} % of {len(labels):,} recordings, which "
            f"is not clearly above chance; give more of each class, or {remedy}"
        )
    notes = []
    if not apart:
        notes.append(SHARED_NOTE)
    if found.accuracy < DOUBTFUL_PERCENT:
        notes.append(f"if the graph should do better, {remedy}")
    with step("running the float graph"):
        answers = float_answers(under(choice.rules, builder.graph), network, recordings)
    return replace(network, activity=found.activity), {
        "images": len(labels),
        "split": "train",
        "float_accuracy": 100 * float(np.mean(answers == labels)),
        "accuracy": found.accuracy,
        "ticks": found.ticks,
        "spikes": found.spikes,
        "notes": notes,
    }


def _settings(
    graph: SpikingGraph, network: Network, choice: Choice, sources: dict[str, str]
) -> dict[str, Any]:
    values = vars(choice.rules) | {"delta": choice.delta, "max_ticks": choice.max_ticks}
    values["reset"] = values["reset"] or "/".join(sorted({str(own.reset) for own in graph.layers}))
    convs = [layer for layer in network.layers if isinstance(layer, Conv)]
    layers = under(choice.rules, graph)
    return {
        "format": "nir",
        "input_shape": str(network.input_shape),
        **values,
        "sources": {name: source for name, source in sources.items() if values[name]},
        "weight_bits": {
            layer.name: max(int(layer.weights.max()), ~int(layer.weights.min())).bit_length() + 1
            for layer in convs
        },
        "exact": [layer.name for layer in layers if exact_step(layer, choice.bits[layer.name])],
        "clamps": {layer.name: list(layer.clamp) for layer in convs if layer.clamp},
    }
