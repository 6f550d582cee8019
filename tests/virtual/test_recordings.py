"""Recordings through the link and an event core in Verilator, and the commands that take them."""

import json
from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from host_bench import Line, Noise, golden

import hwgen
from hwgen import HwgenError
from hwgen.beats import pack_events, recordings_of, unpack_events
from hwgen.binning import Binning, Sensor
from hwgen.geometry import Shape, Window
from hwgen.golden_events import beats_of
from hwgen.layers import Conv
from hwgen.link.driver import Connection
from hwgen.link.exchange import Exchange
from hwgen.link.protocol import NO_RESULT, Kind, cut_recording
from hwgen.network import Network
from hwgen.ports import pack_result
from hwgen.virtual import rtl_board

HARDWARE = "--board", "icebreaker", "--target-fps", "1"


@cache
def design():
    shape = Shape(5, 6, 2)
    weights = np.random.default_rng(0).integers(-6, 8, (3, *shape), np.int8)
    vectors = (np.full(3, value, np.int32) for value in (0, 20, 0))
    layer = Conv("output", Window.whole(shape), weights, *vectors, None)
    binning = Binning(Sensor(20, 16), 100, left=1, downscale=3)
    network = Network("tiny", shape, None, binning, (layer,), 1, 6, 100, ("a", "b", "c"))
    return hwgen.compile(network, board="icebreaker", target_fps=1)


def recordings(count, seed=0):
    """Most take several pieces to decide, and some end before that."""
    rng = np.random.default_rng(seed)

    def one(events):
        times = rng.integers(2**32) + np.cumsum(rng.integers(9, size=events))
        x, y = rng.integers(rng.integers(12), 20, events), rng.integers(0, 16, events)
        return pack_events(times, x, y, rng.random(events) < rng.random())

    return recordings_of(map(one, rng.choice([1, 200, 900, 900], count)))


@pytest.fixture
def line():
    with closing(rtl_board(design())) as port:
        yield Line(port)


def test_results_are_the_golden_models(line):
    codes = recordings(12)
    run = Connection(design(), line).classify(codes)
    assert run.results == golden(design().network, codes)
    assert len({result.label for result in run.results}) > 1
    assert {result.by_delta for result in run.results} == {False, True}
    assert run.retries == 0


@pytest.mark.parametrize(("way", "rate"), [("outward", 0.0004), ("inward", 0.01)])
def test_lost_pieces_and_replies_give_no_wrong_answer(line, way, rate):
    codes, board = recordings(12), Connection(design(), line)
    setattr(line, way, Noise(["drop", "flip"], rate, 0))
    run = board.classify(codes)
    assert run.results == golden(design().network, codes)
    assert run.retries > 3


def test_a_piece_that_holds_the_buffer_for_long_costs_no_retry(line):
    network = design().network
    # Meanwhile the core works through 95 silent ticks.
    keys = np.arange(95 * network.input_shape.size, 100 * network.input_shape.size)
    codes = recordings_of([beats_of(network.binning, network.input_shape, keys)])
    run = Connection(design(), line).classify(codes)
    assert (run.results, run.retries) == (golden(network, codes), 0)


def test_the_core_gets_only_the_piece_that_is_due(line):
    exchange = Exchange(line, design(), design().board)

    def word(piece):
        [(_, reply)] = exchange.replies(Kind.IMAGE, [piece])
        return reply.word

    # One tick that takes three pieces.
    beats = recordings(4)[0][:1].repeat(300)
    old, new = cut_recording(beats, 7), cut_recording(beats, 8)
    assert word(old[1]) == NO_RESULT
    assert [word(old[n]) ^ NO_RESULT for n in (0, 0, 2)] == [1, 1, 1]
    assert word(new[1]) == word(new[0][:5]) == NO_RESULT
    assert [word(new[n]) ^ NO_RESULT for n in (0, 1, 0)] == [1, 2, 2]
    [result] = golden(design().network, recordings_of([beats]))
    assert [word(new[n]) for n in (2, 2, 1)] == [pack_result(result)] * 3


def test_sending_stops_at_the_decision(line):
    network = design().network
    first, *others = network.layers[0].weights.reshape(3, -1)
    firing = np.ones((network.max_ticks, len(first)), np.bool_)
    firing[:12] = (first > 0) & (np.max(others, axis=0) < 2)
    beats = beats_of(network.binning, network.input_shape, np.flatnonzero(firing))
    codes = recordings_of([beats])
    board, sent = Connection(design(), line), []
    line.outward = lambda data: sent.append(data) or data
    [result] = board.classify(codes).results
    assert [result] == golden(network, codes) and result.ticks <= 12
    assert len(sent) < len(cut_recording(beats, 0)) / 2


def test_the_link_refuses_continuous_mode():
    network = design().network.with_settings(continuous=True)
    with pytest.raises(HwgenError, match="leave --continuous out"):
        rtl_board(replace(design(), network=network))


@pytest.fixture
def call(call, tmp_path):
    """Runs a command on tiny.snn, beside a data set that has the network's answers for labels."""
    network, codes = design().network, recordings(9)
    network.save("tiny.snn")
    for n, (beats, result) in enumerate(zip(codes, golden(network, codes), strict=True)):
        folder = tmp_path / "data" / network.class_names[result.label]
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{n}.npy", np.rec.fromarrays(unpack_events(beats)[:4], names="t,x,y,p"))

    def run(command, *args):
        status, out, err = call(command, "tiny.snn", *args, "--json")
        assert status == 0, err
        return json.loads(out)

    return run


def test_eval_sim_and_the_board_agree(call):
    alone = call("eval", "--data", "data")
    assert (alone["images"], alone["accuracy"]) == (9, 100)
    for command, *more in ["sim"], ["eval", "--port", "sim"]:
        found = call(command, "--data", "data", *HARDWARE, *more)
        assert found["mismatches"] == 0 and alone.items() <= found.items()


def test_run_gives_the_time_of_each_decision(call, tmp_path):
    file = max(tmp_path.glob("data/*/*.npy"), key=lambda path: (path.stat().st_size, path))
    [once] = call("run", file, "--delta", 2)["results"]
    every = call("run", file, "--delta", 2, "--continuous")["results"]
    assert every[0] == once and len(every) > 2
    assert every[-1]["time_us"] == 100 * sum(result["ticks"] for result in every)
    assert call("eval", "--data", "data", "--delta", 2, "--continuous")["images"] > 9


def test_report_and_sweep(call, tmp_path):
    assert call("report", "--data", "data", *HARDWARE)["accuracy"] == 100
    assert "20x16 sensor" in (tmp_path / "build/tiny-events/report.html").read_text()
    assert call("sweep", "--data", "data", "--unseen", *HARDWARE)["own"]["accuracy"] == 100
