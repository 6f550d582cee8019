import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import hwgen
from hwgen import HwgenError, golden
from hwgen.cli import main
from hwgen.coding import Coding
from hwgen.data import Split
from hwgen.data.holdout import hold_out
from hwgen.recipe import load_recipe
from hwgen.topology import parse_topology
from hwgen.training import loop
from hwgen.training.cnn import Cnn
from hwgen.training.losses import tuning_loss
from hwgen.training.pipeline import train_network
from hwgen.training.spiking import SpikingNet

TOPOLOGY = "10x10x1-4c3s1p1-4p2s2-12-3"
QUICK = {"training": {"epochs": 3, "batch": 32}, "tuning": {"epochs": 2, "batch": 32}}


@pytest.fixture
def bars(tmp_path):
    """Noisy pictures of a horizontal, a vertical or a diagonal bar."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((10, 10))
    shapes = np.array([abs(rows - 4.5) < 1, abs(columns - 4.5) < 1, abs(rows - columns) < 2])
    labels = rng.integers(0, 3, 900)
    images = (shapes[labels] * 180 + rng.integers(0, 70, (900, 10, 10))).astype(np.uint8)
    path = tmp_path / "bars.npz"
    np.savez(
        path, x_train=images[:800], y_train=labels[:800], x_test=images[800:], y_test=labels[800:]
    )
    return path


@pytest.mark.parametrize("coding", ["jitter", "spikesel", "firstspike"])
def test_from_a_topology_to_a_network_that_works(bars, tmp_path, capsys, coding):
    net = str(tmp_path / "bars.snn")
    assert (
        main(["train", TOPOLOGY, f"--data={bars}", f"--coding={coding}", "-o", net, "--json"]) == 0
    )
    output = capsys.readouterr()
    assert json.loads(output.out)["float_accuracy"] > 95
    assert "tuning" in output.err
    assert main(["eval", net, f"--data={bars}", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] > 90
    assert hwgen.load(net).provenance["recipe"]["topology"] == TOPOLOGY


@pytest.mark.parametrize("epochs_done", [2, 4], ids=["in training", "in tuning"])
def test_an_interrupted_run_ends_as_a_whole_one(bars, tmp_path, monkeypatch, epochs_done):
    recipe, save, saves = load_recipe(TOPOLOGY, "spikesel", QUICK), torch.save, []
    train_network(recipe, bars, "bars").save(tmp_path / "whole.snn")

    def save_or_stop(*args):
        saves.append(args)
        if len(saves) == epochs_done + 1:
            raise KeyboardInterrupt
        save(*args)

    monkeypatch.setenv("HWGEN_CACHE", str(tmp_path / "second"))
    monkeypatch.setattr(loop.torch, "save", save_or_stop)
    with pytest.raises(KeyboardInterrupt):
        train_network(recipe, bars, "bars")
    train_network(recipe, bars, "bars").save(tmp_path / "resumed.snn")
    assert len(saves) == 3 + 2 + 1
    assert (tmp_path / "whole.snn").read_bytes() == (tmp_path / "resumed.snn").read_bytes()


@pytest.mark.parametrize("select", [1, 3])
@pytest.mark.parametrize(
    "layers",
    ["4c3s1p1-4p2s2-12", "4c3s1-4a2s2-12", "4c3s2p1-4a3s1p1-4p2s1", "4c2-4p2s1-4a3s2", "30"],
)
def test_tuning_runs_the_golden_models_dynamics(network, layers, select):
    torch.manual_seed(0)
    shapes, ticks = parse_topology(f"10x10x1-{layers}-3"), 5
    spiking = SpikingNet.from_cnn(Cnn(shapes).eval(), torch.rand(64, 1, 10, 10), 99, 4, select)
    # Tuning leaves the clamps out.
    *hidden, output = spiking.export()
    hidden = [replace(h, clamp=(-9999, 9999)) if hasattr(h, "clamp") else h for h in hidden]
    net = network((10, 10, 1), *hidden, output, coding=Coding("jitter", False), max_ticks=ticks)
    run = list(golden.run(net, np.random.default_rng(0).integers(0, 128, (8, 10, 10, 1), np.int8)))
    inputs = np.cumsum([tick.spikes[0] for tick in run], axis=0).transpose(0, 4, 3, 1, 2)
    counts = torch.tensor(inputs, dtype=torch.float32).flatten(0, 1)
    _, rates = spiking(counts, ticks, net.layer_names)
    assert list(rates) == net.layer_names[1:-1]
    for index, rate in enumerate(rates.values(), start=1):
        spikes = np.cumsum([tick.spikes[index].sum() for tick in run])
        assert np.rint(rate.detach().numpy() * range(1, ticks + 1) * 8).tolist() == spikes.tolist()
        assert spikes[-1] > 0


def test_a_spike_budget_holds(bars):
    def first_layer_rate(**budget):
        tuning = {"epochs": 6, "batch": 32, "learning_rate": 0.01, "spike_budget": budget}
        recipe = load_recipe(TOPOLOGY, "spikesel", QUICK | {"tuning": tuning})
        activity = train_network(recipe, bars, "bars").activity
        return activity.spikes[1] / activity.ticks

    free = first_layer_rate()
    assert first_layer_rate(conv1=free / 3) < free / 2.5


def test_pruned_weights_stay_at_zero(bars):
    tuning = {"epochs": 2, "batch": 32, "learning_rate": 0.01, "sparsity": {"fc1": 0.8}}
    network = train_network(load_recipe(TOPOLOGY, "jitter", QUICK | {"tuning": tuning}), bars, "b")
    zeros = {c.name: np.mean(c.weights == 0) for c in network.layers if hasattr(c, "weights")}
    assert 0.79 < zeros.pop("fc1") < 0.9 and max(zeros.values()) < 0.5


@pytest.mark.parametrize(("patience", "share"), [(0, 1 / 3), (2, 1 / 14)])
def test_patience_lightens_the_first_tick(patience, share):
    labels, teacher = torch.tensor([0]), torch.tensor([[3.0, -3.0]])
    right = torch.tensor([[[1.5, -1.0]], [[3.0, -2.0]], [[4.5, -3.0]]])
    late = torch.cat([-right[:1], right[1:]])

    def extra(ticks):
        losses = [tuning_loss(c[:ticks], labels, teacher, patience) for c in (late, right)]
        return float(losses[0] - losses[1])

    assert extra(3) == pytest.approx(share * extra(1), rel=1e-4)


def test_validation_keeps_tracks_whole():
    groups = np.repeat(np.arange(40), 30)
    held = hold_out(Split(np.zeros((1200, 1, 1, 1), np.uint8), groups % 2, groups, None), 0.1, 0)
    assert not set(groups[held]) & set(groups[~held])
    assert np.bincount(groups[held] % 2).tolist() == [60, 60]


def test_groups_that_span_classes_are_held_once():
    labels, writers = np.indices((10, 20)).reshape(2, -1)
    split = Split(np.zeros((200, 1, 1, 1), np.uint8), labels, writers, None)
    assert hold_out(split, 0.1, 0).mean() == 0.1


def test_outputs_must_match_the_classes(bars):
    with pytest.raises(HwgenError, match=r"5 outputs, but there are 3 classes; end it with -3"):
        train_network(load_recipe("10x10x1-5", "jitter", {}), bars, "bars")


def test_a_recipe_overrides_its_bases_and_never_overwrites_them(tmp_path, capsys):
    (tmp_path / "common").mkdir()
    root = tmp_path / "common" / "root.toml"
    root.write_text("seed = 5\ntraining = { epochs = 7, batch = 8 }")
    base = "base = 'root.toml'\n[jitter]\nweight_bits = 3\ntraining.epochs = 8"
    (tmp_path / "common" / "base.toml").write_text(base)
    own = f"base = 'common/base.toml'\ntopology = '{TOPOLOGY}'\ntraining.epochs = 9"
    (tmp_path / "r.toml").write_text(own)
    recipe = load_recipe(tmp_path / "r.toml", "jitter", {})
    assert (recipe.seed, recipe.weight_bits) == (5, 3)
    assert (recipe.training.epochs, recipe.training.batch) == (9, 8)
    assert main(["train", str(tmp_path / "r.toml"), "-o", str(root)]) == 1
    assert "one of this command's inputs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epochs = 3", "epochs: no such setting"),
        ("[training]\nepochs = 'many'", "training.epochs: Input should be a valid integer"),
        ("tuning.spike_cost = { pool9 = 1 }", "choose from conv1, pool1, fc1"),
        ("tuning.spike_budget = { output = 1 }", "choose from conv1, pool1, fc1"),
        ("tuning.sparsity = { pool1 = 0.5 }", "choose from conv1, fc1, output"),
        ("tuning.sparsity = { fc1 = 1 }", "sparsity.fc1"),
        ("[training", "TOML"),
        ("base = 'lost.toml'", "its base .*lost.toml is not a file"),
        ("base = 'r.toml'", "leads back"),
        ("contrast = { sigma = 1, deviations = 1, gain = 2 }", "choose from sigma, deviations"),
        ("jitter.coding = 'spikesel'", "--coding picks"),
        ("class_names = ['a', 'b', 'a']", "twice"),
    ],
)
def test_a_wrong_recipe(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(f"topology = '{TOPOLOGY}'\n{text}")
    with pytest.raises(HwgenError, match=message):
        load_recipe(tmp_path / "r.toml", "jitter", {})
