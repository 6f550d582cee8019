"""The driver against the link and a core in Verilator."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from host_bench import Line, Noise, booting_design, fixed_design, golden, retrained
from random_designs import random_codes

import hwgen
from hwgen import HwgenError
from hwgen.identity import NO_NETWORK, network_identity
from hwgen.link.driver import Connection
from hwgen.link.protocol import Kind, boot_image, encode_request
from hwgen.verify.simulate import simulate
from hwgen.virtual import rtl_board


class Killed(BaseException):
    pass


def kill_after(line, count):
    """The host dies once `count` more bytes have left it."""

    def outward(data):
        nonlocal count
        if len(data) < count:
            count -= len(data)
            return data
        line.outward = bytes
        line.write(data[:count])
        raise Killed

    line.outward = outward


@pytest.fixture
def fixed():
    with closing(rtl_board(fixed_design())) as port:
        yield fixed_design(), Line(port)


@pytest.fixture
def booting():
    with closing(rtl_board(booting_design())) as port:
        yield booting_design(), Line(port)


def assert_golden(board, network, count=8):
    codes = random_codes(network, count)
    run = board.classify(codes)
    assert run.results == golden(network, codes)
    assert len(set(run.results)) > 2
    return run


def test_results_and_cycles_are_the_cores():
    design = fixed_design()
    with hwgen.connect(design, "sim") as board:
        assert board.identity == (design.identity, network_identity(design.network))
        run = assert_golden(board, design.network, 100)
    assert run.cycles == simulate(design, random_codes(design.network, 100)).latencies
    assert run.core_seconds == pytest.approx(sum(run.cycles) / 48e6)
    assert (run.retries, run.seconds, board.simulated) == (0, None, True)


def test_predict_takes_pictures(booting):
    design, line = booting
    pictures = np.random.default_rng(0).integers(0, 256, (5, 9, 9, 3), np.uint8)
    board = Connection(design, line)
    for given in pictures, pictures[0]:
        assert board.predict(given) == design.network.predict(given)


def test_the_wire_is_kept_busy(fixed):
    design, line = fixed
    board, sent = Connection(design, line), []
    line.outward = lambda data: sent.append(len(data)) or data
    start = line.now()
    assert_golden(board, design.network, 50)
    assert 1 < (line.now() - start) / (10 * sum(sent) / design.board.baud) < 1.05


@pytest.mark.parametrize("kinds", [["drop"], ["flip"], ["insert"], ["drop", "flip", "insert"]])
@pytest.mark.parametrize("ways", [["outward"], ["inward"], ["outward", "inward"]])
def test_damaged_bytes_give_no_wrong_answer(fixed, kinds, ways):
    design, line = fixed
    for seed, way in enumerate(ways):
        setattr(line, way, Noise(kinds, 0.003, seed))
    run = assert_golden(Connection(design, line), design.network, 80)
    assert run.retries > 0
    assert all(getattr(line, way).faults > 3 for way in ways)


@pytest.mark.parametrize("way", ["outward", "inward"])
@pytest.mark.parametrize("kinds, rate", [(["drop"], 1), (["flip", "insert"], 0.3)])
def test_a_hopeless_link_times_out_and_can_recover(fixed, way, kinds, rate):
    design, line = fixed
    board = Connection(design, line)
    setattr(line, way, Noise(kinds, rate, 0))
    with pytest.raises(HwgenError, match=r"did not answer.*cable"):
        board.classify(random_codes(design.network, 5, seed=1))
    assert line.now() < 0.02
    setattr(line, way, bytes)
    assert_golden(board, design.network)


def test_a_host_killed_anywhere_leaves_the_board_usable(fixed):
    design, line = fixed
    # Each of these codes is sent as an escape and a byte.
    escaped = np.full((9, *design.network.input_shape), -128, np.int8)
    frame = len(encode_request(Kind.IMAGE, 0, escaped[0].tobytes()))
    board = Connection(design, line)
    for count in 1, 4, 20, 21, frame - 3, frame - 1, frame + 30, 6 * frame + 31:
        kill_after(line, count)
        with pytest.raises(Killed):
            board.classify(escaped)
        board = Connection(design, line)
        assert_golden(board, design.network)


def test_another_design_is_refused(fixed):
    design, line = fixed
    wider = replace(design, plan=replace(design.plan, input_bytes=4))
    with pytest.raises(HwgenError, match=r"tiny with other hardware options.*--arch"):
        Connection(wider, line)
    with pytest.raises(HwgenError, match="holds another network"):
        Connection(replace(design, network=retrained(design.network)), line)


def test_it_boots_from_the_flash(booting):
    design, line = booting
    board = Connection(design, line)
    assert board.identity.network == network_identity(design.network)
    assert assert_golden(board, design.network).retries == 0


def flipped(image, at):
    return image[:at] + bytes([image[at] ^ 4]) + image[at + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda image: b"",
        lambda image: bytes(2000),
        lambda image: image[: len(image) // 2],
        lambda image: flipped(image, len(image) // 2),
        lambda image: flipped(image, len(image) - 4),
    ],
    ids=["blank", "zeros", "half", "flipped", "flipped at the end"],
)
def test_a_bad_flash_leaves_no_network_and_the_host_loads_it(damage, capsys):
    design = booting_design()
    with closing(rtl_board(design, damage(boot_image(design)))) as port:
        board = Connection(design, port)
        assert board.identity.network == NO_NETWORK
        with pytest.raises(HwgenError):
            board.classify(random_codes(design.network, 1))
        board.restore_network()
        assert "holds no network (a blank or damaged flash" in capsys.readouterr().err
        assert_golden(board, design.network)


@pytest.mark.parametrize("rate", [0, 0.002])
def test_a_reloaded_network_matches_its_golden_model(booting, rate):
    design, line = booting
    other, codes = retrained(design.network), random_codes(design.network, 8)
    assert golden(other, codes) != golden(design.network, codes)
    board = Connection(design, line)
    line.outward, line.inward = (Noise(["drop", "flip", "insert"], rate, seed) for seed in (0, 1))
    for network in other, design.network, other:
        board.load(network)
        assert board.identity == (design.identity, network_identity(network))
        assert_golden(board, network)
    assert bool(line.outward.faults) == bool(line.inward.faults) == bool(rate)

    board = Connection(design, line)
    board.restore_network()
    assert_golden(board, design.network)


def test_a_network_that_does_not_suit_leaves_the_board_as_it_was(booting):
    design, line = booting
    board = Connection(design, line)
    with pytest.raises(HwgenError, match="cannot load"):
        board.load(fixed_design().network)
    assert_golden(board, design.network)


def test_a_host_killed_in_a_load_leaves_no_network(booting):
    design, line = booting
    board = Connection(design, line)
    kill_after(line, len(boot_image(design)) // 2)
    with pytest.raises(Killed):
        board.load(retrained(design.network))
    board = Connection(design, line)
    assert board.identity.network == NO_NETWORK
    board.restore_network()
    assert_golden(board, design.network)


def test_a_simulation_that_dies_is_one_error(fixed):
    design, line = fixed
    line._process.kill()
    with pytest.raises(HwgenError, match="simulated board stopped"):
        Connection(design, line)
