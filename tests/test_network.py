from dataclasses import replace

import numpy as np
import pytest

import hwgen
from hwgen import HwgenError
from hwgen.geometry import Shape
from hwgen.preprocess import LocalContrast, encode
from hwgen.topology import parse_topology


@pytest.fixture
def two_layers(conv, network):
    hidden = conv("fc", [[3], [4]], [10, 20], start=[5, 10], bias=2, clamp=(-64, 63))
    return network((1, 1, 1), hidden, conv("output", [[1, 2], [3, 4]], 7, bias=[8, -4]))


def test_select_scales_the_first_thresholds_and_later_biases(two_layers):
    first, output = two_layers.with_settings(select=4).layers
    assert (first.threshold.tolist(), first.start.tolist()) == ([40, 80], [20, 40])
    assert (first.bias.tolist(), first.clamp) == ([2, 2], (-256, 255))
    assert (output.bias.tolist(), output.threshold.tolist()) == ([2, -1], [7, 7])


def test_select_is_absolute(two_layers):
    first, _ = two_layers.with_settings(select=4).with_settings(select=2).layers
    assert first.threshold.tolist() == [20, 40]


@pytest.mark.parametrize(
    "setting", [{"select": 0}, {"delta": 0}, {"max_ticks": 2**14}, {"seed": -1}, {"delta": 1.5}]
)
def test_a_setting_out_of_range(two_layers, setting):
    with pytest.raises(HwgenError, match=f"{next(iter(setting))} is .*; it must be"):
        two_layers.with_settings(**setting)


def test_inconsistent_networks(two_layers):
    hidden, output = two_layers.layers
    for change, message in (
        ({"input_shape": Shape(1, 1, 2)}, "layer fc: its weights take 1 channels"),
        ({"class_names": ("a", "b", "c")}, "3 classes"),
        ({"layers": (replace(hidden, clamp=None), output)}, "need a clamp"),
        ({"layers": (replace(hidden, name="a; b"), output)}, "identifiers"),
        ({"layers": (replace(hidden, name="output"), output)}, "distinct"),
    ):
        with pytest.raises(HwgenError, match=message):
            replace(two_layers, **change)


def test_lenet_shapes():
    layers = parse_topology("32x32x3-6c5s1-6p2s2-16c5s1-16p2s2-120c5s1-84-43")
    assert [f"{layer.name} {layer.output}" for layer in layers] == [
        *("conv1 28x28x6", "pool1 14x14x6", "conv2 10x10x16", "pool2 5x5x16"),
        *("conv3 1x1x120", "fc1 1x1x84", "output 1x1x43"),
    ]


def test_padding_stride_and_letter_case():
    assert parse_topology("9X7X1-4C3S2P1-4P2S1-2")[1].output == (4, 3, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("28x28-10", "HEIGHTxWIDTHxCHANNELS"),
        ("8x8x1-4q3-10", "'4q3': not a layer"),
        ("8x8x1-4c9s1-10", "does not fit"),
        ("8x8x1-4c3s1-5p2s2-10", "keeps the 4 channels"),
        ("8x8x1-4c3s1", "end with a dense layer"),
        ("8x8x1-4c3s1p3-10", "padding 3"),
        ("999x999x3-99999-10", "count of weights"),
    ],
)
def test_bad_topologies(text, message):
    with pytest.raises(HwgenError, match=message):
        parse_topology(text)


def test_plain_codes():
    assert encode(np.array([0, 128, 255], np.uint8).reshape(1, 1, 3, 1), None).ravel().tolist() == [
        0,
        64,
        127,
    ]


def test_contrast_ignores_brightness_and_gain():
    contrast = LocalContrast(2.5, 1.5)
    picture = np.random.default_rng(0).integers(0, 100, (1, 16, 12, 3), np.uint8)
    codes = encode(picture, contrast)
    assert (codes.min(), codes.max()) == (-127, 127)
    assert np.array_equal(codes, encode(picture * 2 + 40, contrast))
    assert not encode(np.full_like(picture, 77), contrast).any()


@pytest.mark.parametrize("coding", ["jitter", "spikesel", "firstspike"])
def test_bundled_networks(coding):
    net = hwgen.load("lenet3d", coding)
    assert (net.coding.name, net.dataset, len(net.class_names)) == (coding, "gtsrb", 43)
    assert (net.select >= 2) == (coding == "spikesel")
