from itertools import product
from pathlib import Path

import pytest

import hwgen
from bench.paper.published import NETWORKS
from hwgen.bundled import bundled_names
from hwgen.options import CODINGS, EVENTS
from hwgen.recipe import Recipe, load_recipe
from hwgen.schema import parse
from hwgen.topology import parse_topology

ROOT = Path(__file__).parents[1]
RECIPES = ROOT / "train"


def test_the_papers_networks_and_nmnist_are_bundled():
    assert bundled_names() == sorted([*NETWORKS, "nmnist"])


@pytest.mark.parametrize(("name", "coding"), [*product(NETWORKS, CODINGS), ("nmnist", EVENTS)])
def test_each_comes_from_its_recipe(name, coding):
    network, recipe = hwgen.load(name, coding), load_recipe(RECIPES / f"{name}.toml", coding, {})
    assert parse(Recipe, network.provenance["recipe"]) == recipe
    assert (network.name, network.coding.name) == (name, coding)
    assert network.shapes[1:] == [layer.output for layer in parse_topology(recipe.topology)]


@pytest.mark.parametrize("name", NETWORKS)
def test_spike_select_halves_the_first_layers_rate_on_validation_data(name):
    selecting, jitter = (hwgen.load(name, coding) for coding in ("spikesel", "jitter"))
    lowered, full = (net.activity.spikes[1] / net.activity.ticks for net in (selecting, jitter))
    assert selecting.select >= 2
    assert lowered <= full / 2


def test_nmnist_reads_the_drawn_digits():
    files = [ROOT / "samples" / f"{name}.bin" for name in ("two", "four", "seven")]
    results = hwgen.load("nmnist").predict(files)
    assert [(result.label, result.by_delta) for result in results] == [(n, True) for n in (2, 4, 7)]
