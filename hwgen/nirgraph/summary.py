"""Words what a NIR import found and chose."""

from collections.abc import Mapping
from typing import Any

from hwgen.conversion.options import flag

_SOURCES = {"given": "given", "file": "from the file", "chosen": "chosen"}


def summary_lines(record: Mapping[str, Any]) -> list[tuple[str, str]]:
    """`record` is a network's `provenance["conversion"]`."""
    lines = [("input", f"events, {record['input_shape']}")]
    for source, title in _SOURCES.items():
        if names := [name for name, own in record["sources"].items() if own == source]:
            lines.append((title, " ".join(f"{flag(name)} {record[name]}" for name in names)))
    if "accuracy" in record:
        effort = f"in {record['ticks']:.2f} ticks, with {record['spikes']:,.0f} spikes"
        lines += [
            ("checked on", f"{record['images']:,} training recordings (golden model)"),
            ("float", f"{record['float_accuracy']:.2f} % under the same rules"),
            ("integer", f"{record['accuracy']:.2f} % {effort}"),
        ]
    widths = (
        f"{name} {bits}{' (exact)' * (name in record['exact'])}"
        for name, bits in record["weight_bits"].items()
    )
    return [*lines, ("bits", ", ".join(widths))]
