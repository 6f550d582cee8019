from dataclasses import replace

import nir
import numpy as np
import pytest
from nir_graphs import events_of, golden_spikes, simulate

import hwgen
from hwgen import HwgenError
from hwgen.binning import Binning, Sensor
from hwgen.cli import main
from hwgen.geometry import Shape, Span, Window
from hwgen.identity import network_identity
from hwgen.layers import AveragePool, Conv, MaxPool
from hwgen.network import Activity, Network


def conv(name, window, inputs, outputs, reset, clamp=(-9, 20), threshold=None, bias=None):
    rng = np.random.default_rng(outputs)
    size = outputs, window.rows.kernel, window.columns.kernel, inputs
    weights, start = rng.integers(-5, 7, size, np.int8), rng.integers(-4, 5, outputs, np.int32)
    bias = rng.integers(-1, 2, outputs) if bias is None else bias
    threshold = rng.integers(5, 12, outputs) if threshold is None else threshold
    return Conv.from_maps(name, window, weights, bias, threshold, start, clamp, reset)


def network_with(*hidden, reset="subtract"):
    shape = source = Shape(6, 5, 2)
    for layer in hidden:
        source = layer.output(source)
    output = conv("output", Window.whole(source), source.channels, 3, reset, None)
    binning = Binning(Sensor(7, 6), continuous=True)
    return Network("net", shape, None, binning, (*hidden, output), 1, 31, 30, ("a", "b", "ç"))


def assert_fires_alike(network, graph, codes):
    inputs, *layers = golden_spikes(network, codes)
    for ours, theirs in zip(layers, simulate(graph, inputs), strict=True):
        assert ours.any() and np.array_equal(ours, theirs.reshape(ours.shape))


@pytest.mark.parametrize("reset", ["subtract", "zero"])
@pytest.mark.parametrize("padding", [0, 1])
def test_another_simulator_and_a_round_trip_give_the_same_spikes(reset, padding, tmp_path):
    lopsided = Window(Span(3, 1, 0, 2), Span(2, 2, 1, 0))
    by_row = np.array([5, 9, 9, 9, 9, 7])[:, None, None] + np.zeros((6, 3, 4), int)
    network = network_with(
        conv("conv1", lopsided, 2, 4, reset, threshold=by_row),
        AveragePool("pool1", Window.square(2, 1, padding)),
        reset=reset,
    )
    nir.write(path := tmp_path / "net.nir", graph := hwgen.to_nir(network))
    assert nir.read(path, type_check=False).metadata["tick_us"] == 1000
    codes = network.encode([events_of(np.random.default_rng(0).random((30, 2, 6, 5)) < 0.3)])
    assert_fires_alike(network, graph, codes)
    assert_fires_alike(hwgen.convert(path), graph, codes)


def test_a_round_trip_keeps_the_whole_network(tmp_path, capsys):
    hidden = conv("conv1", Window(Span(3, 2, 1, 0), Span(3, 2, 1, 1)), 2, 4, "zero")
    dense = conv("fc1", Window.whole(Shape(3, 3, 4)), 4, 6, "subtract")
    network = replace(
        network_with(hidden, dense), activity=Activity(9, (1, 2, 3, 4)), dataset="own"
    )
    network.save(source := tmp_path / "net.snn")
    assert main(["export", str(source), "-o", str(tmp_path / "net.nir")]) == 0
    assert "subtract v_threshold in fc1, output;" in capsys.readouterr().out
    assert nir.read(tmp_path / "net.nir").nodes["fc1_synapses"].weight.shape == (6, 36)
    assert main(["convert", str(tmp_path / "net.nir"), "-o", str(tmp_path / "back.snn")]) == 0
    back = hwgen.load(tmp_path / "back.snn")
    assert network_identity(back) == network_identity(network)
    for name in "class_names", "activity", "dataset":
        assert getattr(back, name) == getattr(network, name)
    assert hwgen.convert(tmp_path / "net.nir", delta=3, tick_us=50).binning.tick_us == 50


def test_a_bundled_image_network():
    network = hwgen.load("convfc")
    picture = np.random.default_rng(0).integers(0, 256, (1, *network.input_shape), np.uint8)
    assert_fires_alike(network, graph := hwgen.to_nir(network), network.encode(picture))
    with pytest.raises(HwgenError, match="network for images"):
        hwgen.convert(graph)


def test_refuses_what_nir_cannot_express(tmp_path, capsys):
    window, edge = Window.square(3, 1, 1), np.eye(6, 5, dtype=int)[..., None] + np.zeros(4, int)
    with pytest.raises(HwgenError, match="layer conv1: its bias differs at the edges"):
        hwgen.to_nir(network_with(conv("conv1", window, 2, 4, "zero", bias=edge)))
    pooled = network_with(conv("conv1", window, 2, 4, "zero"), MaxPool("pool1", window))
    pooled.save(source := tmp_path / "net.snn")
    assert main(["export", str(source), "-o", str(tmp_path / "net.nir")]) == 1
    assert "layer pool1: NIR has no max pool" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [source]
