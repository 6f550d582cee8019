"""Words what a conversion found and chose."""

from collections.abc import Mapping
from typing import Any

from hwgen.conversion.scaling import Scaling
from hwgen.nirgraph.summary import score_lines, setting_lines, summary_lines


def summarise(record: Mapping[str, Any]) -> str:
    """`record` is a network's `provenance["conversion"]`."""
    formats = {"nir": summary_lines, "frames": _frame_lines, None: _onnx_lines}
    lines = formats[record.get("format")](record)
    lines += [("note", note) for note in record["notes"]]
    return "\n".join(f"{title:15}{text}" for title, text in lines)


def _frame_lines(record: Mapping[str, Any]) -> list[tuple[str, str]]:
    frame_us = record["frame_us"]
    how = f"over frames of {frame_us:,} us" if frame_us else "with each recording as one frame"
    scores = score_lines(record, how, "spiking")
    return [("import", record["proof"]), *setting_lines(record), *scores]


def _onnx_lines(record: Mapping[str, Any]) -> list[tuple[str, str]]:
    source = "test" if record["split"] == "test" else "training"
    widths = ", ".join(f"{name} {bits}" for name, bits in record["weight_bits"].items())
    return [
        ("import", record["proof"]),
        ("input", f"{record['input_shape']}; pictures of another size are fitted to it"),
        ("input scaling", _scaling(record["scaling"])),
        ("checked on", f"{record['images']:,} {source} images (golden model)"),
        ("float", f"{record['float_accuracy']:.2f} %"),
        ("quantised", f"{record['quantised_accuracy']:.2f} %{' before tuning' * record['tuned']}"),
        (
            "spiking",
            f"{record['accuracy']:.2f} % in {record['ticks']:.2f} ticks, "
            f"with {record['spikes']:,.0f} spikes",
        ),
        ("bits", f"rates {record['rate_bits']}, {widths}"),
        ("settings", ", ".join(f"{key} {record[key]}" for key in ("select", "delta", "max_ticks"))),
    ]


def _scaling(found: Mapping[str, Any]) -> str:
    scaling = Scaling.recorded(found)
    if not found["guessed"]:
        return f"{scaling.options}, as given"
    scores = {name: f"{name} ({accuracy:.1f} %)" for name, accuracy in found["tried"].items()}
    rivals = (
        f"it tied with {', '.join(map(scores.__getitem__, found['tied']))}, and has the lowest loss"
        if found["tied"]
        else "no other tied"
    )
    return f"guessed {scores[scaling.name]}, which is {scaling.options}; {rivals}"
