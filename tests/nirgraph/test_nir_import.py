import json
import os
from pathlib import Path

import nir
import numpy as np
import pytest
from nir_graphs import chain, events_of, golden_spikes, neurons, simulate

import hwgen
from hwgen import HwgenError
from hwgen.cli import main
from hwgen.data import load_recordings
from hwgen.evaluate import evaluate

TICKS = 24
GIVEN = {"reset": "zero", "floor": "none", "polarity": "off-on", "tick_us": 1000}
GIVEN |= {"delta": TICKS + 1, "max_ticks": TICKS}


def whole(*shape):
    return np.random.default_rng(shape).integers(-3, 5, shape).astype(np.float32)


def conv(outputs, inputs, kernel, stride=1, padding=0, dilation=1, groups=1):
    weight = whole(outputs, inputs // groups, *kernel)
    return nir.Conv2d(None, weight, stride, padding, dilation, groups, whole(outputs).clip(-1, 1))


def pool(kind, size, stride, padding=0):
    return kind(*(np.array([value, value]) for value in (size, stride, padding)))


def head(inputs):
    return nir.Flatten(None, 0), nir.Affine(whole(3, inputs), whole(3)), neurons(3, 20)


def first(shape=(4, 9, 7), threshold=6, **more):
    return conv(4, 2, (3, 3), padding=1), neurons(shape, threshold, **more)


GRAPHS = {
    "strided": lambda: (conv(4, 2, (3, 2), (2, 1), (1, 0)), neurons((4, 5, 6), 5), *head(120)),
    "pool before dense": lambda: (*first(), pool(nir.SumPool2d, 2, 2), *head(48)),
    "pool that drops an edge, then padding": lambda: (
        *(*first(), pool(nir.AvgPool2d, 2, 2), conv(2, 4, (3, 3), padding=1)),
        *(neurons((2, 4, 3), 7), *head(24)),
    ),
    "padded pool of biases": lambda: (
        *(conv(4, 2, (1, 1)), pool(nir.SumPool2d, 3, 2, 1), neurons((4, 5, 4), 9), *head(80)),
    ),
    "groups and dilation": lambda: (
        *(conv(4, 2, (2, 3), 1, 1, 2, 2), neurons((4, 9, 5), 4), *head(180)),
    ),
    "scale and r": lambda: (
        *(nir.Scale(np.array([2.0, 1.0])[:, None, None] * np.ones((2, 9, 7))), *first(r=0.5)),
        *head(252),
    ),
    "two dense nodes": lambda: (
        *first(),
        *head(252)[:2],
        nir.Linear(np.eye(3) - np.eye(3)[::-1]),
        head(1)[2],
    ),
}


def assert_fires_alike(graph, reset, floor):
    inputs = np.random.default_rng(0).random((TICKS, 2, 9, 7)) < 0.2
    network = hwgen.convert(graph, **GIVEN | {"reset": reset, "floor": floor})
    _, *found = golden_spikes(network, network.encode([events_of(inputs)]))
    for ours, theirs in zip(found, simulate(graph, inputs, reset, floor), strict=True):
        assert 0 < theirs.mean() < 1
        theirs = theirs.reshape(*theirs.shape, *[1] * (4 - theirs.ndim))
        assert np.array_equal(ours, theirs[:, :, : ours.shape[2], : ours.shape[3]])


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(
    ("reset", "floor"), [("subtract", "threshold"), ("subtract", "zero"), ("zero", "none")]
)
def test_whole_weights_fire_spike_for_spike(name, reset, floor):
    assert_fires_alike(chain((2, 9, 7), *GRAPHS[name]()), reset, floor)


def test_v_reset_and_thresholds_by_neuron():
    thresholds = np.abs(whole(4, 9, 7)) + 2.5
    graph = chain((1, 2, 9, 7), *first(threshold=thresholds, v_reset=-2), *head(252))
    assert_fires_alike(graph, "zero", "none")


def test_a_lif_node_that_does_not_leak_is_taken_as_snntorch_writes_it():
    def lif(tau):
        return nir.LIF(tau=tau, r=tau / 1e-4, v_leak=np.zeros(3), v_threshold=np.full(3, 20.0))

    def last_layer(end):
        return hwgen.convert(chain((2, 9, 7), *head(126)[:2], end), **GIVEN).layers[-1]

    found, plain = last_layer(lif(np.full(3, np.inf))), last_layer(neurons(3, 20))
    assert np.array_equal(found.weights, plain.weights)
    assert np.array_equal(found.thresholds, plain.thresholds)
    with pytest.raises(HwgenError, match=r"\(LIF\) is leaky"):
        last_layer(lif(np.array([np.inf, np.inf, 1e-3])))


def test_nested_graphs_lines_and_polarity_give_the_plain_layers():
    def weights(graph, **more):
        return [layer.weights for layer in hwgen.convert(graph, **GIVEN | more).layers]

    plain = weights(chain((2, 9, 7), *first(), *head(252)))
    nested = weights(chain((2, 9, 7), chain((2, 9, 7), *first()), *head(252)), polarity="on-off")
    assert np.array_equal(nested[0][..., ::-1], plain[0]) and np.array_equal(nested[1], plain[1])
    line = nir.Conv1d(None, whole(4, 2, 3), 1, "same", 1, 1, np.zeros(4))
    found = weights(chain((1, 2, 7), line, neurons((4, 7), 3), *head(28)))
    assert np.array_equal(found[0][:, 0], whole(4, 2, 3).transpose(0, 2, 1))


@pytest.mark.parametrize(
    ("nodes", "edge", "message"),
    [
        ((nir.LI(*np.ones((3, 2))),), None, r"'n0' \(LI\) is leaky"),
        ((nir.Delay(np.ones(2)),), None, r"'n0' \(Delay\) delays"),
        ((nir.Threshold(np.ones(2)),), None, r"'n0' \(Threshold\) is not supported"),
        (first(), ("n1", "n0"), r"recurrent, through node 'n0' \(Conv2d\)"),
        (first(), ("input", "n1"), "branches at node 'input'"),
        (first(), None, "ends in a map of 9x7x4"),
        (first(threshold=0), None, r"'n1' \(IF\): its v_threshold"),
        (first(threshold=np.nan), None, "not finite"),
        ((*first(), *head(5)), None, r"'n3' \(Affine\): its weight has the shape"),
        ((first()[0], conv(2, 4, (3, 3), 1, 1)), None, r"'n1' \(Conv2d\): it pads"),
    ],
)
def test_refusals_name_the_node(nodes, edge, message):
    graph = chain((2, 9, 7), *nodes)
    graph.edges += [edge] * bool(edge)
    with pytest.raises(HwgenError, match=message):
        hwgen.convert(graph, **GIVEN)


def sides(count):
    """ON events lie more often in the half that the label names, and OFF events in the other."""
    rng, labels = np.random.default_rng(1), np.arange(count) % 2
    rates = np.full((2, 2, 2, 2), 0.1)
    rates[0, 1, :, 0] = rates[0, 0, :, 1] = rates[1, 1, :, 1] = rates[1, 0, :, 0] = 0.4
    return [events_of(rng.random((40, 2, 2, 2)) < rates[label]) for label in labels], labels


def counter(on_first, *end):
    signs = np.array([1.0, -1.0]) * np.array([-1, 1] if not on_first else [1, -1])[:, None, None]
    row = np.broadcast_to(signs, (2, 2, 2)).ravel() * np.linspace(0.31, 0.47, 8) ** 1.1
    return chain((8,), nir.Linear(np.array([row, -row])), *end)


@pytest.mark.parametrize("on_first", [False, True])
def test_settles_what_is_not_given(on_first, capsys):
    network = hwgen.convert(counter(on_first, neurons(2, 1)), sides(400), tick_us=1000)
    record = network.provenance["conversion"]
    assert record["polarity"] == ("on-off" if on_first else "off-on")
    assert (record["sources"]["polarity"], record["sources"]["tick_us"]) == ("chosen", "given")
    assert min(record["accuracy"], record["float_accuracy"]) > 97
    assert record["weight_bits"]["output"] < 8 and network.activity.crowding
    assert "given          --tick-us 1000\n" in capsys.readouterr().err


@pytest.mark.parametrize("end", [(), (nir.I(np.ones(2)),)])
def test_a_graph_may_end_in_sums(end):
    record = hwgen.convert(counter(False, *end), sides(60)).provenance["conversion"]
    assert record["accuracy"] > 95 and "ends in sums" in record["notes"][-1]


def test_data_that_does_not_suit_is_refused():
    graph, (recordings, labels) = counter(False, neurons(2, 1)), sides(40)
    with pytest.raises(HwgenError, match="not clearly above chance"):
        hwgen.convert(graph, (recordings, np.arange(40) // 20))
    with pytest.raises(HwgenError, match="has the label 2"):
        hwgen.convert(graph, (recordings, labels + 1))


def test_the_command(tmp_path, capsys):
    model, output = tmp_path / "net.NIR", tmp_path / "net.snn"
    graph = nir.NIRGraph.from_list(nir.Linear(whole(3, 32)), neurons(3, 4))
    nir.write(model, graph)
    given = [f"--{name.replace('_', '-')}={value}" for name, value in GIVEN.items()]

    def refusal(*more, source=model):
        assert main(["convert", str(source), "-o", str(output), *more]) == 1
        assert not output.exists()
        (line,) = capsys.readouterr().err.splitlines()
        return line

    assert "does not say --reset; give" in refusal(*given[1:])
    assert "leave out --seed, --tune" in refusal(*given, "--tune", "--seed=0")
    assert "leave out --reset" in refusal(given[0], source=tmp_path / "net.onnx")
    assert "give --data" in refusal(source=tmp_path / "net.onnx")
    (cut := tmp_path / "cut.nir").write_bytes(model.read_bytes()[:3000])
    assert "not a whole NIR file" in refusal(*given, source=cut)
    assert main(["convert", str(model), "-o", str(output), *given, "--sensor=16x8", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["exact"] == ["output"]
    binning = hwgen.load(output).binning
    assert (binning.downscale, binning.left) == (2, 4)


# Read on import, since the tests run without HWGEN_DATA.
MODELS, DATA = (Path(os.environ.get(name, "")) for name in ("HWGEN_MODELS", "HWGEN_DATA"))


def test_the_sinabs_model():
    model, data = MODELS / "nir" / "cnn_sinabs.nir", DATA / "nmnist"
    if not (model.exists() and data.exists()):
        pytest.skip("needs cnn_sinabs.nir under HWGEN_MODELS, and N-MNIST under HWGEN_DATA")
    network = hwgen.convert(model, data)
    for split, least in ("train", 97), ("test", 96):
        own = load_recordings(data, split, network.binning.sensor, limit=1000)
        found = evaluate(network, own.images, own.labels)
        assert found.accuracy >= least and found.ticks <= 100


@pytest.mark.parametrize("reset", ["subtract", "zero"])
def test_the_float_graph_answers_as_its_exact_integers_do(reset):
    graph, rng = chain((2, 9, 7), *GRAPHS["pool before dense"]()), np.random.default_rng(0)
    # Weights that sum to zero let each class win at times.
    graph.nodes["n4"].weight[:] = [np.roll(np.arange(48) % 7 - 3, shift) for shift in range(3)]
    recordings = [events_of(rng.random((TICKS, 2, 9, 7)) < 0.1) for _ in range(30)]
    options = GIVEN | {"reset": reset, "floor": "threshold", "delta": 2}
    labels = np.array([own.label for own in hwgen.convert(graph, **options).predict(recordings)])
    record = hwgen.convert(graph, (recordings, labels), **options).provenance["conversion"]
    assert len(set(labels)) > 1 and record["float_accuracy"] == record["accuracy"] == 100
