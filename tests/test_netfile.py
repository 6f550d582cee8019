import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from random_designs import random_bordered_design, random_codes, random_design

import hwgen
from hwgen import HwgenError
from hwgen.beats import recordings_of
from hwgen.evaluate import classify
from hwgen.geometry import Span, Window
from hwgen.layers import AveragePool, Conv, MaxPool

# One for each released version. They must open in every later one, so never regenerate them.
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def saved(tmp_path):
    random_design(7).network.save(tmp_path / "net.snn")
    return tmp_path / "net.snn"


def edit_header(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["network.json"])
    change(header)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"network.json": json.dumps(header)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("make", [random_design, random_bordered_design])
@pytest.mark.parametrize("seed", range(10))
def test_round_trip(make, seed, tmp_path):
    network = make(seed).network
    network.save(tmp_path / "a.snn")
    loaded = hwgen.load(tmp_path / "a.snn")
    np.testing.assert_equal(asdict(loaded), asdict(network))
    loaded.save(tmp_path / "b.snn")
    assert (tmp_path / "a.snn").read_bytes() == (tmp_path / "b.snn").read_bytes()


@pytest.mark.parametrize("kind", [AveragePool, MaxPool])
def test_a_pool_keeps_its_kind(conv, network, tmp_path, kind):
    first = conv("conv", np.ones((1, 1, 1, 1)), 1, clamp=(0, 1), window=Window.square(1))
    pool = kind("pool", Window(Span(2), Span(3, stride=2, before=1)))
    network((2, 2, 1), first, pool, conv("output", [[1], [2]], 1)).save(tmp_path / "net.snn")
    assert hwgen.load(tmp_path / "net.snn").layers[1] == pool


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_an_earlier_version_opens_and_computes_the_same(version):
    network = hwgen.load(FIXTURES / f"version{version}.snn")
    codes = np.load(FIXTURES / f"version{version}.codes.npy")
    codes = recordings_of(codes) if network.binning else codes
    results = [list(result) for result in classify(network, codes).results]
    assert results == network.provenance["results"]


def test_a_newer_version(saved):
    edit_header(saved, lambda header: header.update(version=6, network=None))
    with pytest.raises(HwgenError, match=r"version 6 is newer .* upgrade hwgen"):
        hwgen.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda net: net.pop("delta"), "delta: Field required"),
        (lambda net: net.update(leak=3), "leak: no such setting"),
        (lambda net: net["layers"][0].update(kind="lif"), "lif"),
        (lambda net: net["layers"][-1]["threshold"].pop(), "threshold must be"),
        (lambda net: net["layers"][-1].update(bias=[2**40]), "less than or equal"),
        (lambda net: net["coding"].update(fmax=7), "fmax is 7"),
    ],
)
def test_wrong_contents(saved, change, message):
    edit_header(saved, lambda header: change(header["network"]))
    with pytest.raises(HwgenError, match=message):
        hwgen.load(saved)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([0, 2, 0], "layer conv: the border classes of rows must count up"),
        ([1, 0, 0, 0], r"layer conv: its border is for a map of \(4, 1\)"),
        ([0, 1, 2], "damaged"),
        ([0, 0, 0], "count of border classes is 1"),
        ([], "damaged"),
    ],
)
def test_a_wrong_border(conv, network, tmp_path, rows, message):
    weights, start = np.ones((1, 1, 1, 1), np.int8), np.zeros(1, np.int32)
    bias = [[[1]], [[0]], [[0]]]
    first = Conv.from_maps("conv", Window.square(1), weights, bias, 2, start, (0, 3))
    network((3, 1, 1), first, conv("output", np.ones((2, 3, 1, 1)), 1)).save(tmp_path / "net.snn")
    edit_header(
        tmp_path / "net.snn", lambda h: h["network"]["layers"][0]["border"].update(rows=rows)
    )
    with pytest.raises(HwgenError, match=message):
        hwgen.load(tmp_path / "net.snn")


def test_damage_never_gives_another_network(saved):
    whole, network = saved.read_bytes(), hwgen.load(saved)
    flipped = [
        whole[:n] + bytes([whole[n] ^ 0x41]) + whole[n + 1 :] for n in range(0, len(whole), 3)
    ]
    refused = 0
    for content in flipped + [whole[:n] for n in range(0, len(whole), 50)]:
        saved.write_bytes(content)
        try:
            np.testing.assert_equal(asdict(hwgen.load(saved)), asdict(network))
        except HwgenError:
            refused += 1
    assert refused > len(flipped) / 2


def test_a_file_keeps_its_coding(saved):
    network = hwgen.load(saved)
    other = "jitter" if network.coding.name != "jitter" else "spikesel"
    with pytest.raises(HwgenError, match=f"was made for the coding {network.coding.name}"):
        hwgen.load(saved, other)
    codes = random_codes(network, 2)
    assert (
        classify(hwgen.load(saved, network.coding.name), codes).results
        == classify(network, codes).results
    )
