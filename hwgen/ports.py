"""What the generated core shows to the outside: its frames, its result word and its taps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.beats import EVENT_BYTES, field_offsets
from hwgen.identity import IDENTITY_BITS
from hwgen.network import Codes, Network, Result

RESULT_FIELDS = {"label": 16, "ticks": 14, "by_delta": 1, "malformed": 1}
RESULT_OFFSETS = field_offsets(RESULT_FIELDS)
RESULT_BYTES = sum(RESULT_FIELDS.values()) // 8
RESTART_TAP = "tap_restart"
LOAD_PORTS = {
    "s_load_tdata": ("input", 8),
    "s_load_tvalid": ("input", 1),
    "s_load_tlast": ("input", 1),
    "network_id": ("output", IDENTITY_BITS),
}


def port_table(input_bytes: int, loadable: bool, events: bool) -> dict[str, tuple[str, int]]:
    """The direction and width of each port."""
    return {
        "clk": ("input", 1),
        "rst": ("input", 1),
        "s_axis_tdata": ("input", 8 * input_bytes),
        **({} if events else {"s_axis_tkeep": ("input", input_bytes)}),
        "s_axis_tvalid": ("input", 1),
        "s_axis_tready": ("output", 1),
        "s_axis_tlast": ("input", 1),
        "m_axis_tdata": ("output", 8 * RESULT_BYTES),
        "m_axis_tvalid": ("output", 1),
        "m_axis_tready": ("input", 1),
        "m_axis_tlast": ("output", 1),
        **({"idle": ("output", 1)} if events else {}),
    } | (LOAD_PORTS if loadable else {})


def bus_bytes(network: Network, input_bytes: int) -> int:
    """The width of `s_axis`, which a plan chooses only for images."""
    return EVENT_BYTES if network.binning else input_bytes


def spike_tap(layer: str) -> str:
    return f"tap_{layer}_spikes"


def valid_tap(layer: str) -> str:
    return f"tap_{layer}_valid"


def work_tap(layer: str) -> str:
    """Three bits, from the lowest: busy, blocked by the next stage, and a tick's last busy step."""
    return f"tap_{layer}_work"


def pack_result(result: Result) -> int:
    return sum(int(value) << RESULT_OFFSETS[name] for name, value in result._asdict().items())


def unpack_result(word: int) -> tuple[Result, bool]:
    """The result in an `m_axis_tdata` word, and whether its frame was malformed."""
    label, ticks, by_delta, malformed = (
        word >> offset & (1 << RESULT_FIELDS[name]) - 1 for name, offset in RESULT_OFFSETS.items()
    )
    return Result(label, ticks, bool(by_delta)), bool(malformed)


def frames(codes: NDArray[np.int8], input_bytes: int) -> tuple[NDArray[np.uint8], int]:
    """The `s_axis_tdata` bytes by image, beat and byte, and the `tkeep` of an image's last beat."""
    flat = codes.reshape(len(codes), -1).view(np.uint8)
    spare = -flat.shape[1] % input_bytes
    beats = np.pad(flat, [(0, 0), (0, spare)]).reshape(len(codes), -1, input_bytes)
    return beats, (1 << input_bytes - spare) - 1


class Stream(NamedTuple):
    """Images or recordings in a row: their bytes by beat, and each one's count of beats."""

    beats: NDArray[np.uint8]
    lengths: list[int]
    last_keep: int


def stream_of(codes: Codes, input_bytes: int) -> Stream:
    if codes.dtype == np.object_:
        beats, last_keep = np.concatenate(list(codes)).astype("<u8").view(np.uint8), 0xFF
        lengths = [len(recording) for recording in codes]
    else:
        beats, last_keep = frames(codes, input_bytes)
        lengths = [beats.shape[1]] * len(codes)
    return Stream(beats.reshape(-1, input_bytes), lengths, last_keep)
