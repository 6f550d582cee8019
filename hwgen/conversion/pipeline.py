"""From a model and data to a network: import, pair, calibrate, check."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

from hwgen.conversion.blame import accuracy_by_layer
from hwgen.conversion.candidates import Candidate, Converter
from hwgen.conversion.options import Options
from hwgen.conversion.pairing import pair
from hwgen.conversion.parts import SAMPLE_IMAGES, TUNING_IMAGES, Part, divide
from hwgen.conversion.quantise import centred
from hwgen.conversion.scaling import given_scaling
from hwgen.conversion.search import quantised_logits
from hwgen.data import Data, load_sample, own_shape
from hwgen.errors import HwgenError
from hwgen.importing import Imported, import_model
from hwgen.network import Network
from hwgen.options import flag

# The shares of `max_drop` that the search may spend: at first, and if that loses too much.
_SHARE, _CAREFUL_SHARE = 0.45, 0.15
# Percentages are rounded in binary, which must not exclude a drop of exactly the limit.
_ROUNDING = 1e-9


def convert_model(model: object, data: Data, name: str, options: Options) -> Network:
    imported = _import(model, data, options)
    shape = imported.graph.input_shape
    given = given_scaling(options.input_range, options.mean, options.std, shape.channels)
    if options.bgr and shape.channels != 3:
        raise HwgenError(f"--bgr is for colour, and the model's input is {shape}; leave it out")
    if options.tune and not find_spec("torch"):
        raise HwgenError("--tune needs torch; run `pip install '.[train]'`, or leave --tune out")
    count = SAMPLE_IMAGES + TUNING_IMAGES * options.tune
    sample = load_sample(data, shape, count, class_names=options.classes)
    pairing = pair(imported, sample, given, options.bgr)
    graph = centred(pairing.scaling.folded_into(imported.graph))
    parts = divide(Part(graph, sample.images, pairing.labels), sample.groups, options.tune)
    converter, check = Converter(name, pairing.class_names, graph, parts, options), parts.check
    float_accuracy = check.accuracy(check.logits)

    def holds(candidate: Candidate) -> bool:
        return float_accuracy - candidate.accuracy <= options.max_drop + _ROUNDING

    def rank(candidate: Candidate) -> tuple[bool, float, float]:
        if not holds(candidate):
            return True, -candidate.accuracy, candidate.cost
        return False, max(candidate.bound, options.max_drop), candidate.cost

    def attempt(within: Callable[[float], Candidate]) -> Candidate:
        first = within(_SHARE * options.max_drop)
        if not options.max_drop or (holds(first) and first.bound <= options.max_drop):
            return first
        return min(first, within(_CAREFUL_SHARE * options.max_drop), key=rank)

    best = plain = attempt(converter.plain)
    notes = pairing.notes
    if options.tune:
        tuned = attempt(converter.tuned(plain))
        best = min(plain, tuned, key=rank)
        other = plain if best is tuned else tuned
        verdict = "before tuning it got" if best is tuned else "tuning was dropped: it got"
        notes.append(f"{verdict} {other.accuracy:.2f} % in {other.activity.ticks:.2f} ticks")

    rounded = quantised_logits(plain.quantised, plain.network.generator, check.images)
    stages = float_accuracy, check.accuracy(rounded), best.accuracy
    if not holds(best):
        raise HwgenError(_refusal(converter, plain, stages))
    if sample.split == "test":
        notes.append("the data has only a test split, so its scores are no longer independent")
    if parts.shared:
        notes.append(f"the same {len(check)} images chose and checked the settings; give more")
    if best.bound > options.max_drop:
        notes.append(f"on images that the model has not seen, the drop may reach {best.bound:.1f}")
    record = _record(best, stages) | {
        "input_shape": str(shape),
        "images": len(check),
        "split": sample.split,
        "labelled": pairing.labels is not None,
        "max_drop": options.max_drop,
        "scaling": pairing.record,
        "proof": pairing.proof,
        "notes": notes,
    }
    return replace(best.network, provenance={"hwgen": version("hwgen"), "conversion": record})


def _import(model: object, data: Data, options: Options) -> Imported:
    try:
        hint = options.input_shape or own_shape(data)
    except HwgenError as unclear:
        # The model's own size may settle which axis of an array is which.
        with suppress(HwgenError):
            return import_model(model)
        raise unclear from None
    return import_model(model, hint)


def _record(best: Candidate, stages: Sequence[float]) -> dict[str, Any]:
    network = best.network
    return dict(zip(("float_accuracy", "quantised_accuracy", "accuracy"), stages, strict=True)) | {
        "drop_bound": best.bound,
        "ticks": best.activity.ticks,
        "spikes": sum(best.activity.spikes),
        "tuned": best.tuned,
        "weight_bits": dict(best.bits),
        "rate_bits": network.generator.rate_bits,
        "phase_bits": network.generator.phase_bits,
        "percentile": best.headroom.percentile,
        "select": network.select,
        "delta": network.delta,
        "max_ticks": network.max_ticks,
    }


def _refusal(converter: Converter, plain: Candidate, stages: Sequence[float]) -> str:
    check, options = converter.parts.check, converter.options
    units, codes = plain.quantised.units, check.codes
    after = accuracy_by_layer(plain.network, converter.graph, units, codes, check.labels)
    falls = (before - now for before, now in pairwise([stages[0], *after.values()]))
    layer, fall = max(zip(after, falls, strict=True), key=lambda item: item[1])
    fixed = [
        flag(name)
        for name in ("weight_bits", "select", "delta", "max_ticks")
        if getattr(options, name)
    ]
    remedies = [f"leave out {' and '.join(fixed)}"] * bool(fixed)
    remedies.append("raise --tune-epochs" if options.tune else "add --tune")
    return (
        f"accuracy drops by {stages[0] - stages[2]:.2f} points on {len(check):,} images (float "
        f"{stages[0]:.2f} %, quantised {stages[1]:.2f} %, spiking {stages[2]:.2f} %), and "
        f"--max-drop is {options.max_drop:g}; layer {layer} loses the most, {fall:.2f} points"
        f"{' before tuning' * options.tune}; {', '.join(remedies)}, or accept the loss with a "
        "higher --max-drop"
    )
