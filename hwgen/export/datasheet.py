"""The manifest, for people."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from hwgen.export.waivers import WAIVERS

_MEANINGS = {
    "label": "the class",
    "ticks": "ticks until the decision",
    "by_delta": "1 if `delta` decided, 0 if the tick limit did",
    "malformed": "1 if the frame's length or `tkeep` was wrong; the other fields then mean nothing",
}
_EVENT_MEANINGS = _MEANINGS | {
    "t": "the time in microseconds, which may wrap",
    "x": "the sensor's column",
    "y": "the sensor's row",
    "p": "1 for ON, 0 for OFF",
    "time_only": "1 if the beat carries only a time",
    "malformed": "always 0",
}
_PACKETS = """
Each line of `load.hex` is a beat for `s_load`: `tlast`, and then `tdata`. Send them while the core
is idle; it takes one each cycle. `network_id` is 0 from the first packet until the last.
"""
_LOADING = {
    True: f"\n## Loading\nThe weights' RAM starts empty, so load it after power-up.{_PACKETS}",
    False: f"\n## Loading\nThe core starts with this network, and takes others.{_PACKETS}",
}


def datasheet(facts: dict[str, Any]) -> str:
    source = "event input" if "event" in facts else "spike generator"
    ports = [(f"`{name}`", *port.values()) for name, port in facts["ports"].items()]
    coding = facts["coding"]
    seed = f" with seed {coding['seed']}," if "seed" in coding else ""
    columns = "name", "output", "engine", "positions", "lanes", "groups"
    layers = [[layer.get(column, "") for column in columns] for layer in facts["layers"]]
    classes = [(label, _text(name)) for label, name in enumerate(facts["class_names"])]
    loading = _LOADING[facts["needs_loading"]] if "network_id" in facts["ports"] else ""
    return f"""# {facts["top"]}

The network {_text(facts["network"])} in the coding {coding["name"]},{seed}
select {facts["select"]}, delta {facts["delta"]} and at most {facts["max_ticks"]} ticks.

## Ports
All are sampled on the rising edge of `clk`. `rst` is synchronous and active high.

{_table(("port", "direction", "bits"), ports)}
{loading}
{_events(facts) if "event" in facts else _images(facts)}
## Layers
The {source} takes {facts["input"]["pixels_per_cycle"]} pixels a cycle.

{_table(columns, layers)}

## Testbench and lint
    iverilog -o testbench.vvp testbench.v {facts["verilog"]} && vvp testbench.vvp
    verilator --lint-only -Wall {WAIVERS} {facts["verilog"]}

## Classes
{_table(("label", "name"), classes)}
"""


def _images(facts: dict[str, Any]) -> str:
    image = facts["input"]
    size = "x".join(map(str, image["shape"].values()))
    if contrast := image["contrast"]:
        codes = (
            f"normalises its local contrast (sigma {contrast['sigma']}, {contrast['deviations']} "
            "deviations) to codes of -127 to 127"
        )
    else:
        codes = "scales its values to codes of 0 to 127"
    return f"""## Input
The host resizes a picture to {size} and {codes}; `Network.encode` does both.
A code is one byte, in row, column, channel order, lowest byte first.
An image is {image["beats"]} beats of {image["bytes_per_beat"]} bytes.
`tlast` marks its last beat, and `tkeep` the bytes that hold codes.

## Result
One beat for each frame, in order.

{_fields(facts["result"], _MEANINGS)}

Latency depends on the image; `hwgen sim` measures it. An idle core that gets an image without gaps
answers within {facts["latency_cycles_bound"]:,} cycles, a bound that follows from the plan.
"""


def _events(facts: dict[str, Any]) -> str:
    binning, (height, width, _) = facts["coding"], facts["input"]["shape"].values()
    results = (
        "One beat for each decision; the next starts with the tick after it. `tlast` marks a "
        "recording's last."
        if binning["continuous"]
        else "One beat for each recording, as soon as it is decided. Its later events are dropped."
    )
    sensor, side = "x".join(map(str, binning["sensor"])), binning["downscale"]
    return f"""## Input
A beat is one event of a sensor of {sensor} pixels, and `tlast` ends a recording.

{_fields(facts["event"], _EVENT_MEANINGS)}

The network sees {width}x{height} squares of {side}x{side} pixels, from x = {binning["left"]} and
y = {binning["top"]}. Events outside them only tell the time.
A recording's first beat starts its first tick of {binning["tick_us"]:,} microseconds. A tick runs
once a beat with a later time has come, so send `time_only` beats while the sensor is quiet.
The core takes a beat a cycle within a tick, and stalls while two closed ticks wait.
`idle` is high while it has nothing to do until the next beat.

## Result
{results}

{_fields(facts["result"], _EVENT_MEANINGS)}

Latency depends on the events; `hwgen sim` measures it. Without gaps in the stream, a decision takes
at most {facts["latency_cycles_bound"]:,} cycles and one for each beat, which follows from the plan.
"""


def _fields(fields: dict[str, dict[str, int]], meanings: dict[str, str]) -> str:
    rows = [(f"`{name}`", *at.values(), meanings[name]) for name, at in fields.items()]
    return _table(("field", "lowest bit", "bits", "meaning"), rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _text(name: str) -> str:
    """A user's words, escaped so that Markdown shows them as they are."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(name.split()))
