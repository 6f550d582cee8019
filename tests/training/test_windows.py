import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import hwgen
from hwgen import HwgenError, golden
from hwgen.beats import pack_events, recordings_of
from hwgen.binning import Binning, Sensor
from hwgen.cli import main
from hwgen.geometry import Shape
from hwgen.recipe import load_recipe
from hwgen.topology import parse_topology
from hwgen.training.cnn import Cnn
from hwgen.training.material import Labelled
from hwgen.training.pipeline import train_network
from hwgen.training.saccades import ROUND_US, event_counts
from hwgen.training.spiking import SpikingNet
from hwgen.training.windows import Spikes, Windows

TOPOLOGY = "8x8x2-4c4s2-12-3"
QUICK = """
max_ticks = 32
events.lessons = 600
training = { epochs = 3, batch = 32, learning_rate = 0.02 }
tuning = { epochs = 1, batch = 32 }
"""


def write_bars(folder, side, classes, each):
    """Recordings of 60 ms, whose events lie on a horizontal, a vertical or a diagonal bar."""
    rng = np.random.default_rng(0)
    for split, label, index in np.ndindex(2, classes, each):
        events = np.zeros(300, [(name, int) for name in "xytp"])
        along, across = rng.integers(0, side, 300), side // 2 - rng.integers(0, 2, 300)
        events["x"], events["y"] = [(along, across), (across, along), (along, along)][label % 3]
        events["t"], events["p"] = np.arange(300) * 200, rng.integers(0, 2, 300)
        (own := folder / ("train", "test")[split] / str(label)).mkdir(parents=True, exist_ok=True)
        np.save(own / f"{index}.npy", events)
    return folder


@pytest.fixture(scope="module")
def bars(tmp_path_factory):
    return write_bars(tmp_path_factory.mktemp("bars"), 16, 3, 10)


@pytest.fixture
def recipe(tmp_path):
    def write(text="", topology=TOPOLOGY):
        (path := tmp_path / "recipe.toml").write_text(f"topology = '{topology}'\n{QUICK}{text}")
        return str(path)

    return write


@pytest.mark.parametrize("topology", [TOPOLOGY, "8x8x1-12-3"])
def test_from_recordings_to_a_network_that_works(bars, recipe, tmp_path, capsys, topology):
    net = str(tmp_path / "bars.snn")
    source = recipe("events.tick_us = 500", topology)
    assert main(["train", source, f"--data={bars}", "--tick-us=2000", "-o", net, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["float_accuracy"] == 100
    network = hwgen.load(net)
    assert network.binning == Binning(Sensor(16, 16), tick_us=2000, downscale=2)
    assert not any(layer.bias.any() for layer in network.layers)
    assert network.activity.ticks < 32
    files = sorted(bars.glob("test/*/*"))
    assert [found.label for found in network.predict(files)] == [int(f.parent.name) for f in files]


def test_a_bare_topology_takes_the_kind_of_its_data(bars, tmp_path):
    net = str(tmp_path / "bars.snn")
    quick = "--epochs=1", "--tune-epochs=0", "--downscale=1", "--crop=3,4"
    assert main(["train", "8x8x1-3", f"--data={bars}", *quick, "-o", net]) == 0
    assert hwgen.load(net).binning == Binning(Sensor(16, 16), left=3, top=4)


def test_a_run_repeats_and_resumes_only_itself(bars, recipe, tmp_path, monkeypatch):
    def weights(**events):
        settings = load_recipe(recipe(), None, {"events": events})
        return train_network(settings, bars, "bars").layers[0].weights

    first = weights()
    assert not np.array_equal(weights(window=8), first)
    monkeypatch.setenv("HWGEN_CACHE", str(tmp_path / "second"))
    assert np.array_equal(weights(), first)


def test_a_window_takes_spikes_at_the_mean_rate():
    # Ten spikes in 20 ticks, with a pause. The first tick's two events are one spike.
    ticks, x = np.array([0, 0, 1, 2, 3, 4, 15, 16, 17, 18, 19]), [0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 7]
    part = Labelled(recordings_of([pack_events(ticks * 1000, x, 0, 1)]), np.array([0]))
    spikes = Spikes(part, Binning(Sensor(8, 1)), Shape(1, 8, 2), steps=2, span=6)
    counts = spikes.counts(torch.tensor([0, 0]), torch.tensor([0, 1]), 2)
    assert not counts[:, :, 0].any()
    early, late = counts[:, :, 1, 0].transpose(0, 1).tolist()
    assert early == [[2, 1, 0, 0, 0, 0, 0, 0], [2, 1, 1, 1, 1, 0, 0, 0]]
    assert late == [[0, 0, 0, 1, 1, 1, 0, 0], [0, 0, 0, 1, 1, 1, 1, 2]]


def test_steps_of_several_ticks_follow_the_golden_model(network):
    torch.manual_seed(0)
    cnn = Cnn(parse_topology(TOPOLOGY), biased=False).requires_grad_(False)
    # With no inhibition a charge only rises, so the ticks between steps hide nothing.
    for weight in cnn.parameters():
        weight.abs_()
    spiking = SpikingNet.from_cnn(cnn, torch.rand(64, 2, 8, 8) / 4, 90, 4, 1)
    net = network((8, 8, 2), *spiking.export(), coding=Binning(Sensor(8, 8)), max_ticks=24)
    events = np.random.default_rng(0).integers(0, 8, (3, 240))
    run = list(golden.run(net, recordings_of([pack_events(np.arange(240) * 100, *events)])))
    inputs = np.cumsum([tick.spikes[0] for tick in run], axis=0)[7::8].transpose(0, 4, 3, 1, 2)
    _, rates = spiking(torch.tensor(inputs, dtype=torch.float32).flatten(0, 1), 3, ["conv1"], 8)
    spikes = np.cumsum([tick.spikes[1].sum() for tick in run])[7::8]
    # A neuron that earns two spikes in a step's last tick fires the second one late.
    assert rates["conv1"].detach().numpy() * [8, 16, 24] == pytest.approx(spikes, rel=0.02)
    assert spikes[-1] > 3 * net.shapes[1].size


def test_a_moved_square_fires_at_its_edges():
    torch.manual_seed(0)
    square = torch.zeros(64, 1, 28, 28)
    square[..., 8:20, 8:20] = 1
    # The last saccade goes to the left.
    times = torch.linspace(ROUND_US * 2 / 3, ROUND_US, 6).expand(64, -1)
    counts = event_counts(square, times)
    assert (counts.diff(dim=0) >= 0).all()
    off, on = counts[-1, :, :, 12:20].mean(dim=(0, 2))
    assert off[9:13].tolist() == pytest.approx([5.5] * 4, abs=0.5) and on[:19].max() < 0.15
    assert on[21:25].tolist() == pytest.approx([4.9] * 4, abs=0.5) and off[15:].max() < 0.15


def test_moved_digits_leave_out_those_that_were_recorded(tmp_path, monkeypatch):
    data = write_bars(tmp_path / "recordings", 34, 10, 2)
    (tmp_path / "mnist").mkdir()
    images = np.zeros((30, 28, 28), np.uint8)
    images[:20, 8:20, 8:20] = 255
    np.savez(tmp_path / "mnist" / "mnist.npz", x_train=images, y_train=np.arange(30) % 10)
    monkeypatch.setenv("HWGEN_DATA", str(tmp_path))
    recipe = load_recipe("34x34x2-10", None, {"events": {"moved_digits": True, "lessons": 1}})
    windows = Windows(recipe, data, parse_topology(recipe.topology))
    assert len(windows) == 10 + 10
    values, labels = windows.lesson(torch.arange(10, 20))
    assert labels.tolist() == list(range(10))
    assert 0 < values.max() <= 1
    slow = replace(recipe, events=replace(recipe.events, tick_us=10_000))
    with pytest.raises(HwgenError, match="lower window or tick_us"):
        Windows(slow, data, parse_topology(recipe.topology))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("contrast = { sigma = 1, deviations = 1 }", [], "contrast is for images"),
        ("augment.gain = 0.1", [], "augment.gain is for images"),
        ("jitter.seed = 1", [], "are for images"),
        ("", ["--select=2"], "select is for images"),
        ("", ["--coding=jitter"], "jitter is for images"),
        ("events.moved_digits = true", [], "moved_digits is for N-MNIST"),
        ("events.window = 0", [], "events.window"),
        ("", ["--downscale=3"], "does not fit a sensor of 16x16"),
        ("", ["--sensor=8x8"], "8x8"),
        ("", ["--sensor=64x64", "--downscale=1"], "no event of the recordings lies within"),
    ],
)
def test_wrong_settings_for_events(bars, recipe, tmp_path, capsys, text, options, message):
    net = tmp_path / "bars.snn"
    assert main(["train", recipe(text), f"--data={bars}", *options, "-o", str(net)]) == 1
    assert message in capsys.readouterr().err and not net.exists()


def test_a_guessed_sensor_is_at_least_the_input(bars):
    recipe = load_recipe("20x18x2-3", None, {"events": {"lessons": 1}})
    assert Windows(recipe, bars, parse_topology(recipe.topology)).coding.sensor == (18, 20)


def test_images_take_no_event_settings(tmp_path, capsys):
    assert main(["train", "8x8x1-3", "--tick-us=500", "-o", str(tmp_path / "bars.snn")]) == 1
    assert "spikesel is for images" in capsys.readouterr().err
