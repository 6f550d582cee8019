"""Troubles, one kind at a time, on a small core of each kind."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from edges import edges_of
from episodes import Episode, every_input, extreme_frames, malformed_frames
from player import Hang, Mismatch, play
from random_designs import random_codes, random_conv
from tempers import ablaze, enlivened, mirrored, plain

from hwgen.binning import Binning, Sensor
from hwgen.coding import Coding
from hwgen.design import Design
from hwgen.evaluate import classify
from hwgen.export.datasheet import datasheet
from hwgen.export.manifest import manifest
from hwgen.geometry import Shape, Window
from hwgen.golden_events import beats_of
from hwgen.layers import MaxPool
from hwgen.network import Network
from hwgen.plan import Core, Npu, Plan, Pool
from hwgen.ports import spike_tap
from hwgen.shared.plan import Bulk, Fold, SharedPlan

SHAPE = Shape(2, 3, 2)
PIPELINE = Plan(8, 1, (Core(), Pool(), Npu(2)))
SHARED = SharedPlan(2, (Fold(2), Fold(3)), Bulk(), reloadable=False)
JITTER = Coding("jitter", signed=True)
EVENTS = Binning(Sensor(3, 2), tick_us=10)
IMAGE_CORES = {"pipeline": (JITTER, PIPELINE), "shared": (JITTER, SHARED)}
CORES = IMAGE_CORES | {
    "events": (EVENTS, SHARED),
    "continuous": (replace(EVENTS, continuous=True), PIPELINE),
}
LONG_STALL = 3000


def frames_for(network, count):
    if not network.binning:
        return list(random_codes(network, count))
    rng = np.random.default_rng(0)
    keys = rng.integers((network.max_ticks + 1) * SHAPE.size, size=(count, 14))
    return [beats_of(network.binning, SHAPE, own) for own in keys]


@cache
def small_design(kind):
    """A convolution, a max pool and three classes. Two ticks give all of them state."""
    rng, (coding, plan) = np.random.default_rng(0), CORES[kind]
    conv = random_conv(rng, "conv", Window.square(2), SHAPE, 2, hidden=True)
    pool = MaxPool("pool", Window.whole(conv.output(SHAPE)))
    output = random_conv(rng, "output", Window.square(1), Shape(1, 1, 2), 3, hidden=False)
    network = Network("small", SHAPE, None, coding, (conv, pool, output), 1, 2, 2, tuple("abc"))
    codes = Episode(frames_for(network, 8)).codes(network)
    return Design(enlivened(rng, network, codes, plain), plan)


@pytest.mark.parametrize("kind", CORES)
def test_a_reset_at_any_cycle_leaves_no_trace(kind, tmp_path):
    design = small_design(kind)
    victim, follower, witness = frames_for(design.network, 3)
    assert edges_of((design, [Episode([witness])]))["every layer fires"]
    # The reset also meets a result that waits, and the next frame on its way in.
    [alone] = play(design, [Episode([victim], stalls=(4,))], tmp_path)
    episodes = []
    for cut in range(1, alone.cycles):
        episodes += [Episode([victim, follower], stalls=(4,), cut=cut), Episode([witness])]
    played = play(design, episodes, tmp_path)
    assert [episode.cycles for episode in played[::2]] == list(range(1, alone.cycles))


def test_a_reset_at_any_cycle_of_a_load_allows_the_next_load(tmp_path):
    design = replace(small_design("shared"), plan=replace(SHARED, reloadable=True))
    own, frames = design.network, frames_for(design.network, 1)
    # Packets differ only in their contents, so the first few show every state of the loader.
    episodes = []
    for cut in range(1, 25):
        episodes += [Episode(frames, load=mirrored(own), cut=cut), Episode(frames, load=own)]
    play(design, [*episodes, Episode(frames, load=mirrored(own)), Episode(frames)], tmp_path)


@pytest.mark.parametrize("kind", CORES)
def test_a_long_stall_loses_nothing(kind, tmp_path):
    design = small_design(kind)
    # More frames than the core and its FIFOs hold. Later stalls meet the next result at any phase.
    stalls = LONG_STALL, *range(120)
    [played] = play(design, [Episode(frames_for(design.network, 24), stalls=stalls)], tmp_path)
    assert played.cycles > LONG_STALL


@pytest.mark.parametrize("kind", IMAGE_CORES)
def test_malformed_frames_are_flagged_and_the_next_is_right(kind, tmp_path):
    design = small_design(kind)
    good, other = frames_for(design.network, 2)
    wrong = malformed_frames(other.tobytes(), design.input_bytes)
    in_turns = [frame for spoilt in wrong for frame in (spoilt, good)]
    episodes = [
        Episode(in_turns),
        Episode(in_turns, apart=True, gaps=(0, 1, 0, 0, 3)),
        Episode([*wrong * 3, good], stalls=(300, *[0] * 30)),
        # The excess of this frame is still coming when its image is decided.
        Episode([wrong[-1], good], gaps=(20,)),
    ]
    play(design, episodes, tmp_path)


@pytest.mark.parametrize("kind", CORES)
def test_empty_and_full_frames_in_any_order(kind, tmp_path):
    design = small_design(kind)
    frames = extreme_frames(design.network)
    pairs = [frame for first in frames for second in frames for frame in (first, second)]
    [played] = play(design, [Episode(pairs)], tmp_path)
    assert 0 < played.latency <= 1


@pytest.mark.parametrize("coding", [JITTER, EVENTS], ids=["images", "events"])
@pytest.mark.parametrize("arch", ["npu", "multiplexed"])
def test_the_slowest_network_keeps_the_data_sheets_bound(arch, coding, tmp_path):
    """With one lane the spikes set the pace, and so come near the bound."""
    rng, shape = np.random.default_rng(0), Shape(4, 4, 2)
    conv = random_conv(rng, "conv", Window.square(3), shape, 4, hidden=True)
    hidden = conv.output(shape)
    output = random_conv(rng, "output", Window.whole(hidden), hidden, 2, hidden=False)
    coding = replace(coding, sensor=Sensor(4, 4)) if coding is EVENTS else coding
    network = ablaze(Network("slow", shape, None, coding, (conv, output), 1, 1, 16, tuple("ab")))
    plans = {
        "npu": Plan(1, 1, (Npu(1), Npu(1))),
        "multiplexed": replace(SHARED, units=1, folds=(Fold(1),) * 2),
    }
    design = Design(network, plans[arch])
    full = every_input(network, 16) if network.binning else extreme_frames(network)[0]
    episode = Episode([full])
    assert edges_of((design, [episode]))["every neuron fires on every tick"]
    assert classify(network, episode.codes(network)).results[0].ticks == 16

    [played] = play(design, [episode], tmp_path)
    assert 0.25 < played.latency <= 1
    sheet = datasheet(manifest(design, "core.v"))
    stated = re.search(r"(?:within|at most) ([\d,]+) cycles", sheet)
    assert stated[1] == f"{design.cycle_limit:,}"


def planted(design, wire, value):
    """The design with another driver for one of its top module's wires."""
    top, end, rest = design.verilog.partition("endmodule")
    assert f"module {design.top}(" in top and wire in top
    faulty = replace(design)
    vars(faulty)["verilog"] = f"{top}  always @(negedge clk) force {wire} = {value};\n{end}{rest}"
    return faulty


@pytest.mark.parametrize(
    ("wire", "value", "failure", "words"),
    [
        (spike_tap("conv"), "0", Mismatch, "layer conv: neuron"),
        (spike_tap("pool"), "'bx", Mismatch, "is X"),
        ("m_axis_tdata", "0", Mismatch, "layer decision"),
        ("m_axis_tlast", "0", Mismatch, "tlast is wrong"),
        ("m_axis_tlast", "!m_axis_tready", Mismatch, "stalled result changed"),
        ("s_axis_tready", "1'bx", Mismatch, "is X"),
        ("s_axis_tready", "0", Hang, "nothing moved"),
        ("m_axis_tvalid", "0", Hang, "nothing moved"),
    ],
)
def test_the_player_finds_a_planted_fault(wire, value, failure, words, tmp_path):
    design = small_design("pipeline")
    episodes = [Episode(frames_for(design.network, 3), stalls=(2,))]
    with pytest.raises(failure, match=words):
        play(planted(design, wire, value), episodes, tmp_path)


def test_the_player_stops_a_core_that_takes_nothing_and_answers_for_ever(tmp_path):
    design = small_design("pipeline")
    faulty = planted(planted(design, "s_axis_tready", "0"), "m_axis_tvalid", "s_axis_tvalid")
    with pytest.raises(Mismatch, match="a result for no frame"):
        play(faulty, [Episode(frames_for(design.network, 1))], tmp_path)


def test_the_player_finds_a_result_that_is_a_cycle_late(tmp_path, monkeypatch):
    design = small_design("shared")
    episodes = [Episode(frames_for(design.network, 1))]
    [played] = play(design, episodes, tmp_path)
    monkeypatch.setattr(Design, "cycle_limit", round(played.latency * design.cycle_limit) - 1)
    with pytest.raises(Hang, match="times the bound"):
        play(design, episodes, tmp_path)
