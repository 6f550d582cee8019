import json

import numpy as np
import pytest
from nir_graphs import EVENT
from onnx_models import Model, run

import hwgen
from hwgen import HwgenError
from hwgen.beats import pack_events
from hwgen.binning import Binning, Sensor
from hwgen.cli import main
from hwgen.conversion.framing import Framing
from hwgen.conversion.pacing import following, waiting
from hwgen.conversion.statistics import measure
from hwgen.data import as_recordings
from hwgen.evaluate import classify
from hwgen.geometry import Shape
from hwgen.graph import with_input
from hwgen.importing import import_model
from hwgen.network import Network

SIDE = 6


def recordings(count, seed=0, length=80_000):
    """Class 0 has more ON events on the left, class 1 on the right, and class 2 few anywhere.

    OFF events favour the other side, and the half with fewer events always comes first.
    """
    rng, labels, found = np.random.default_rng(seed), np.arange(count) % 3, []
    for label in labels:
        few, many = (30, 30) if label == 2 else (60, 200)
        events = np.zeros(few + many, EVENT)
        events["p"] = np.arange(few + many) % 4 > 0
        side = (np.arange(few + many) < few) ^ (label == 1) ^ (events["p"] == 0)
        events["x"] = rng.integers(SIDE // 2, size=len(events)) + SIDE // 2 * side
        events["y"] = rng.integers(SIDE, size=len(events))
        events["t"] = np.sort(rng.integers(length, size=len(events)))
        found.append(events)
    return found, labels


def weights(channels=(-1, 1), std=1):
    """A channel for each half takes its events less the other's. A bias speaks for class 2."""
    kernel = np.multiply.outer(np.outer([1, -1], channels), np.ones((3, 1)) * ([1] * 3 + [-1] * 3))
    return kernel * std, np.full(2, -2.0), np.eye(3, 2), np.array([0, 0, 20.0])


def model(folder, channels=(-1, 1), std=1):
    kernel, bias, dense, last = weights(channels, std)
    chain = Model(len(channels), SIDE, SIDE).then("Conv", kernel, bias).relu()
    chain.then("MaxPool", kernel_shape=[4, 1]).then("Flatten")
    return chain.then("Gemm", dense, last, transB=1).save(folder)


def accuracy(network, events, labels):
    return 100 * np.mean(labels == [result.label for result in network.predict(events)])


def test_frames_count_every_event_and_a_tick_only_one():
    t, x, p = [5, 6, 1200, 2004, 2005, 4100], [0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0]

    def frames(tick_us, frame_us, most=9):
        framing = Framing(Binning(Sensor(2, 1), tick_us), Shape(1, 2, 2), frame_us)
        return framing.frames(pack_events(t, x, 0, p), most).reshape(-1, 4).tolist()

    assert frames(1, None) == frames(1, 9000) == [[0, 3, 3, 0]]
    assert frames(1, 2000) == [[0, 3, 1, 0], [0, 0, 1, 0]]
    assert frames(1, 1000, most=2) == [[0, 2, 0, 0], [0, 0, 1, 0]]
    assert frames(1000, None) == [[0, 2, 3, 0]]


def test_waiting_neurons_do_not_fire_for_events_that_later_ones_outweigh(tmp_path):
    graph, binning = import_model(model(tmp_path)).graph, Binning(Sensor(SIDE, SIDE))
    beats, shape = as_recordings(recordings(30)[0], binning.sensor), graph.input_shape
    counts = np.concatenate([Framing(binning, shape, None).frames(own, 1) for own in beats])
    statistics = measure(with_input(graph, 80, 0), counts / 80)

    def fired(layers):
        network = Network("a", shape, None, binning, layers, 1, 80, 80, tuple("abc"))
        return classify(network, beats[::3]).spike_counts[1].sum(axis=(0, 1))

    left, right = fired(waiting(statistics, 8, 80, 16))
    assert left > 200 and right == 0
    assert fired(following(statistics, 8, 0.1, 2))[1] > 20


def test_the_command(tmp_path, capsys):
    path, output, (events, labels) = model(tmp_path), tmp_path / "a-events.snn", recordings(60)
    frames = np.zeros((len(labels), 2, SIDE, SIDE), np.float32)
    for n, (own, label) in enumerate(zip(events, labels, strict=True)):
        (tmp_path / "data" / str(label)).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "data" / str(label) / f"{n}.npy", own)
        np.add.at(frames[n], (own["p"], own["y"], own["x"]), 1)
    command = ["convert", str(path), "--data", str(tmp_path / "data"), "-o", str(output)]
    assert main([*command, "--frame-us", "90000", "--json"]) == 0
    record, network = json.loads(capsys.readouterr().out), hwgen.load(output)
    right = run(path, frames).argmax(axis=1) == labels
    assert record["float_accuracy"] == pytest.approx(100 * right.mean())
    assert record["sources"]["frame_us"] == "given"
    assert (network.name, network.binning) == ("a", Binning(Sensor(SIDE, SIDE)))
    assert network.activity.ticks == record["ticks"]
    assert accuracy(network, *recordings(90, seed=1)) >= 95

    output.unlink()
    assert main([*command, "--max-ticks", "5"]) != 0
    assert "--max-drop is 1; leave out --max-ticks" in capsys.readouterr().err
    assert not output.exists()


@pytest.mark.parametrize(
    ("built", "made", "given", "expected"),
    [
        ({}, {}, {}, {"frame_us": None, "std": [1], "polarity": "off-on", "tick_us": 1000}),
        ({"channels": (1, -1)}, {}, {}, {"polarity": "on-off"}),
        ({"channels": (6,)}, {}, {"std": 4}, {"polarity": None, "std": [4]}),
        ({"std": 100}, {}, {"std": 100}, {"std": [100]}),
        ({}, {"length": 20_000}, {}, {"tick_us": 250}),
    ],
)
def test_settles_how_the_frames_were_made(tmp_path, capsys, built, made, given, expected):
    path, data = model(tmp_path, **built), recordings(60, **made)
    network = hwgen.convert(path, data, max_drop=5, **given)
    record = network.provenance["conversion"]
    assert {name: record[name] for name in expected} == expected
    assert f"--tick-us {record['tick_us']}" in capsys.readouterr().err
    assert accuracy(network, *recordings(90, seed=1, **made)) >= 90


def test_finds_that_counts_were_scaled(tmp_path):
    record = hwgen.convert(model(tmp_path, std=12), recordings(60)).provenance["conversion"]
    assert record["std"][0] > 1 and record["accuracy"] >= 95


def test_a_torch_module_on_a_larger_sensor():
    torch = pytest.importorskip("torch")
    nn = torch.nn
    module = nn.Sequential(
        nn.Conv2d(2, 2, (3, 6)), nn.ReLU(), nn.MaxPool2d((4, 1)), nn.Flatten(), nn.Linear(2, 3)
    )
    for parameter, values in zip(module.parameters(), weights(), strict=True):
        parameter.data = torch.tensor(values).float()
    events, labels = recordings(60)
    for own in events:
        own["x"], own["y"] = 2 * own["x"], 2 * own["y"] + 1
    network = hwgen.convert(module, (events, labels), sensor=(12, 12), downscale=2)
    assert network.input_shape == (SIDE, SIDE, 2) and accuracy(network, events, labels) >= 95


@pytest.mark.parametrize(
    ("channels", "given", "message"),
    [
        ((0, 0), {}, "not clearly above chance"),
        ((1, 1, 1), {}, "frames of events have 2 channels"),
        ((1,), {"polarity": "on-off"}, "leave out --polarity"),
        ((-1, 1), {"tune": True, "select": 2, "bgr": True}, "leave out --bgr, --select, --tune"),
        ((-1, 1), {"coding": "jitter"}, "coding"),
        ((-1, 1), {"frame_us": 0.5}, "whole number"),
    ],
)
def test_refusals(tmp_path, channels, given, message):
    with pytest.raises(HwgenError, match=message):
        hwgen.convert(model(tmp_path, channels), recordings(30), **given)


def test_images_have_no_frames(tmp_path):
    with pytest.raises(HwgenError, match="leave out --frame-us"):
        hwgen.convert(model(tmp_path), np.zeros((4, SIDE, SIDE), np.uint8), frame_us=1000)
