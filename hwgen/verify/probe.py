"""A Verilog wrapper that shows all that a core does on one wide port, and the reading of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwgen.design import Design
from hwgen.ports import RESTART_TAP, RESULT_BYTES, port_table, spike_tap, valid_tap, work_tap

PROBE_TOP = "probe"


@dataclass(frozen=True)
class Trace:
    """Results, their `tlast` and times by image, and each layer's beats by image, beat and byte.

    `work` is each layer's work tap, from each of `work_cycles` until the next. Those include
    `started`, `finished`, and every cycle in which a layer ends a tick.
    """

    words: list[int]
    lasts: list[bool]
    started: NDArray[np.int64]
    finished: NDArray[np.int64]
    beats: dict[str, list[NDArray[np.uint8]]]
    work_cycles: NDArray[np.int64]
    work: dict[str, NDArray[np.uint8]]

    def without_first(self) -> "Trace":
        """The run from its second frame on."""
        rest = slice([*self.lasts, True].index(True) + 1, None)
        beats = {layer: by_image[rest] for layer, by_image in self.beats.items()}
        times = self.started[rest], self.finished[rest]
        return Trace(self.words[rest], self.lasts[rest], *times, beats, self.work_cycles, self.work)


def _fields(design: Design) -> dict[str, tuple[str, int]]:
    """The expression and the bytes of each field of a record, lowest first."""
    fields = {
        "cycle": ("cycle", 8),
        "taken": ("s_axis_tvalid & s_axis_tready", 1),
        "last": ("s_axis_tlast", 1),
        "given": ("m_axis_tvalid & m_axis_tready", 1),
        "given_last": ("m_axis_tlast", 1),
        "word": ("m_axis_tdata", RESULT_BYTES),
        "restart": (f"core.{RESTART_TAP}", 1),
        "new_work": ("work != last_work || ends_tick", 1),
    }
    for layer, raster in design.taps.items():
        valid = f"core.{valid_tap(layer)}"
        fields[valid_tap(layer)] = valid, 1
        # Between beats a tap may show a RAM's unknown contents.
        fields[spike_tap(layer)] = f"{valid} ? core.{spike_tap(layer)} : 0", raster.beat_bytes
        fields[work_tap(layer)] = f"core.{work_tap(layer)}", 1
    return fields


def record_bytes(design: Design) -> int:
    return sum(size for _, size in _fields(design).values())


def probe_verilog(design: Design) -> str:
    """The core's own ports, and `record`, which is worth keeping whenever `notable` is high."""
    fields = _fields(design)
    table = port_table(design.input_bytes, loadable=True, events=False) | design.ports
    ports = "\n".join(f"  {way} [{width - 1}:0] {name}," for name, (way, width) in table.items())
    wires = "\n".join(
        f"  wire [{8 * size - 1}:0] field_{name} = {value};"
        for name, (value, size) in fields.items()
    )
    flags = ["taken", "given", "restart", "new_work", *map(valid_tap, design.taps)]
    work = [f"core.{work_tap(layer)}" for layer in design.taps]
    return f"""`timescale 1ns / 1ps
module {PROBE_TOP}(
{ports}
  output [{8 * record_bytes(design) - 1}:0] record, output notable
);
  {design.top} core(.*);
  reg [63:0] cycle = 0;
  always @(posedge clk) cycle <= cycle + 1;
  wire [{3 * len(work) - 1}:0] work = {{{", ".join(work)}}};
  wire ends_tick = |{{{", ".join(f"{tap}[2]" for tap in work)}}};
  reg [{3 * len(work) - 1}:0] last_work = 0;
  always @(posedge clk) last_work <= work;
{wires}
  assign record = {{{", ".join(f"field_{name}" for name in reversed(fields))}}};
  assign notable = |{{{", ".join(f"field_{name}" for name in flags)}}};
endmodule
"""


def read_trace(design: Design, records: bytes) -> Trace:
    """Decode the notable records of a run, which starts at a reset."""
    layout = [(name, np.uint8, (size,)) for name, (_, size) in _fields(design).items()]
    table = np.frombuffer(records, np.dtype(layout))

    def when(flag: str) -> NDArray[np.intp]:
        return np.flatnonzero(table[flag][:, 0])

    cycles = table["cycle"].copy().view("<i8")[:, 0]
    taken, given, restarts = when("taken"), when("given"), when("restart")
    follows_last = np.concatenate([[1], table["last"][taken, 0]])[: len(taken)].astype(np.bool_)
    beats = {}
    for layer in design.taps:
        valid = when(valid_tap(layer))
        # A beat in the cycle of a restart still belongs to the image that ends.
        ends = np.searchsorted(valid, restarts, side="right")
        beats[layer] = np.split(table[spike_tap(layer)][valid], ends)[:-1]
    words = [int.from_bytes(word, "little") for word in table["word"][given]]
    lasts = table["given_last"][given, 0] != 0
    # In continuous mode the way to a further result starts at the one before.
    starts = np.sort(np.concatenate([taken[follows_last], given[~lasts]]))
    marked = table["new_work"][:, 0] != 0
    marked[starts] = marked[given] = True
    marks = np.flatnonzero(marked)
    work = {layer: table[work_tap(layer)][marks, 0] for layer in design.taps}
    return Trace(words, lasts.tolist(), cycles[starts], cycles[given], beats, cycles[marks], work)
