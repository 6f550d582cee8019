"""Words what a NIR import found and chose."""

from collections.abc import Mapping
from typing import Any

from hwgen.options import flag

_SOURCES = {"given": "given", "file": "from the file", "chosen": "chosen"}


def setting_lines(record: Mapping[str, Any]) -> list[tuple[str, str]]:
    """An event network's input, and its settings by where they came from."""

    def typed(name: str) -> str:
        values = record[name] if isinstance(record[name], list | tuple) else [record[name]]
        words = (f"{value:g}" if isinstance(value, float) else str(value) for value in values)
        return " ".join([flag(name), *words])

    lines = [("input", f"events, {record['input_shape']}")]
    for source, title in _SOURCES.items():
        if names := [name for name, own in record["sources"].items() if own == source]:
            lines.append((title, " ".join(map(typed, names))))
    return lines


def score_lines(record: Mapping[str, Any], how: str, title: str) -> list[tuple[str, str]]:
    effort = f"in {record['ticks']:.2f} ticks, with {record['spikes']:,.0f} spikes"
    return [
        ("checked on", f"{record['images']:,} training recordings (golden model)"),
        ("float", f"{record['float_accuracy']:.2f} % {how}"),
        (title, f"{record['accuracy']:.2f} % {effort}"),
    ]


def summary_lines(record: Mapping[str, Any]) -> list[tuple[str, str]]:
    """`record` is a network's `provenance["conversion"]`."""
    lines = setting_lines(record)
    if "accuracy" in record:
        lines += score_lines(record, "under the same rules", "integer")
    widths = (
        f"{name} {bits}{' (exact)' * (name in record['exact'])}"
        for name, bits in record["weight_bits"].items()
    )
    return [*lines, ("bits", ", ".join(widths))]
