"""Plays episodes into a core in Icarus, with no Python in the loop, and judges what it did."""

import re
import subprocess
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from episodes import Malformed

from hwgen.continuous import windows
from hwgen.identity import network_identity
from hwgen.ports import unpack_result
from hwgen.verify.compare import compare
from hwgen.verify.probe import probe_verilog, read_trace, record_bytes

PLAYER = Path(__file__).with_suffix(".sv").read_text()
PACKET_BYTES = 64
# `network_id` follows the last packet by this much.
LOAD_CYCLES = 4
# The player counts cycles, so only a simulator that is stuck within one needs this.
TIMEOUT_S = 1800
BREACHES = {
    "unknown": "a handshake or a tap's valid is X",
    "withdrawn": "a stalled result changed or was withdrawn",
    "kept": "a result outlived the reset",
}


class Mismatch(AssertionError):
    """A wrong spike or result, an X, or a broken handshake."""


class Hang(AssertionError):
    """The core stopped, or took longer than the data sheet allows."""


class Played(NamedTuple):
    cycles: int
    interrupted: bool
    """The reset came while results were due."""
    latency: float
    """The longest, as a share of its bound. It is 0 in an episode with gaps or stalls."""


def play(design, episodes, folder):
    """Raises `Mismatch` or `Hang` at the first episode that goes wrong."""
    held, runs = design.network, []
    for episode in episodes:
        held = episode.load or held
        runs.append((held, episode, _owners(held, episode)))
    script = "".join(_script(design, episode, owners) for _, episode, owners in runs)
    reports = re.findall(r"(.*?)end (\w+) (\d+) (\w+)\n", _simulate(design, script, folder), re.S)
    played = []
    for number, (network, episode, owners) in enumerate(runs):
        records, ending, cycles, identity = reports[number]
        where = f"episode {number}"
        if ending == "hang":
            raise Hang(f"{where}: nothing moved for {design.cycle_limit} cycles, at cycle {cycles}")
        if ending in BREACHES:
            raise Mismatch(f"{where}, cycle {cycles}: {BREACHES[ending]}")
        if re.search("[xz]", records, re.I):
            raise Mismatch(f"{where}: a spike or a result is X")
        trace, done = read_trace(design, _bytes_of(records)), ending == "done"
        if done and design.loadable and identity != f"{network_identity(network):08x}":
            raise Mismatch(f"{where}: network_id is {identity}")
        for problem in _problems(replace(design, network=network), episode, owners, trace):
            raise Mismatch(f"{where}, {problem}")
        if (latency := _latency(design, episode, owners, trace)) > 1:
            raise Hang(f"{where}: a result took {latency:.2f} times the bound")
        played.append(Played(int(cycles), len(trace.words) < len(owners), latency))
    return played


def only_results(trace, numbers):
    """The trace's words and beats, as if the other frames had not been sent."""

    def picked(values):
        return [values[n] for n in numbers]

    beats = {layer: picked(by_image) for layer, by_image in trace.beats.items()}
    return replace(trace, words=picked(trace.words), lasts=picked(trace.lasts), beats=beats)


def _owners(network, episode):
    """The frame of each result that is due."""
    if network.binning:
        return windows(network, episode.codes(network))[1]
    return np.arange(len(episode.frames))


def _script(design, episode, owners):
    """A header, each result's stall, and for each beat: the results before it, its gap and it."""
    size, gaps, lines = design.input_bytes, cycle(episode.gaps), []

    def add(after, gap, loads, last, keep, data):
        flags = sum(bit << n for n, bit in enumerate(keep)) | last << size | loads << size + 1
        # Bytes that `tkeep` leaves out must not matter.
        word = int.from_bytes(data.ljust(size, b"\x7f"), "little")
        lines.append(f"{after} {gap} {flags << 8 * size | word:x}\n")

    for packet in design.load_packets(episode.load, PACKET_BYTES) if episode.load else []:
        for n in range(len(packet)):
            add(0, next(gaps), 1, n + 1 == len(packet), [], packet[n : n + 1])
    wait = LOAD_CYCLES * bool(episode.load)
    for number, frame in enumerate(episode.frames):
        data, keep = frame if isinstance(frame, Malformed) else (frame.tobytes(), None)
        keep, after = keep or [1] * len(data), (owners < number).sum() * episode.apart
        for at in range(0, len(data), size):
            beat = slice(at, at + size)
            add(after, wait + next(gaps), 0, beat.stop >= len(data), keep[beat], data[beat])
            wait = 0
    header = len(lines), len(owners), episode.cut, episode.reset_cycles
    stalls = islice(cycle(episode.stalls), len(owners))
    return " ".join(map(str, [*header, *stalls])) + "\n" + "".join(lines)


def _simulate(design, script, folder):
    sources = {"core.v": design.verilog, "probe.sv": probe_verilog(design), "player.sv": PLAYER}
    for name, text in (sources | {"script.txt": script}).items():
        (folder / name).write_text(text)
    sizes = design.input_bytes, record_bytes(design), design.cycle_limit
    names = "BYTES", "RECORD_BYTES", "PATIENCE"
    settings = [f"-Pplayer.{name}={size}" for name, size in zip(names, sizes, strict=True)]
    for command in ["iverilog", "-g2012", *settings, *sources], ["vvp", "-n", "a.out"]:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_S
        )
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed: {done.stderr or done.stdout}")
    return done.stdout


def _bytes_of(records):
    return b"".join(bytes.fromhex(line)[::-1] for line in records.split())


def _problems(design, episode, owners, trace):
    """Of the frames whose results have all come; the player has waited for those that it could."""
    came, good = len(trace.words), episode.good
    if came > len(owners):
        yield "the core gave a result for no frame"
    if len(good) < len(episode.frames):
        for n, word in enumerate(trace.words):
            if n not in good and not (unpack_result(word)[1] and trace.lasts[n]):
                yield f"frame {n}: the core did not flag it as malformed"
        owners = np.arange(len(good))
        trace = only_results(trace, [n for n in good if n < came])
    if trace.words:
        unfinished = owners[len(trace.words) :]
        found = compare(design, episode.codes(design.network), trace)
        yield from (str(mismatch) for mismatch in found if mismatch.image not in unfinished)


def _latency(design, episode, owners, trace):
    """A frame that queued counts from the result before it."""
    if any(episode.gaps + episode.stalls) or len(episode.good) < len(episode.frames):
        return 0
    shares, before = [0], 0
    for owner, start, end in zip(owners, trace.started, trace.finished, strict=False):
        beats = len(episode.frames[owner]) if design.network.binning else 0
        shares.append((end - max(start, before)) / (design.cycle_limit + beats))
        before = end
    return float(max(shares))
