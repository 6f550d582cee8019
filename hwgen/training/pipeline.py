"""From a recipe and a data set to a network: train, convert, tune, calibrate."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch
from torch import Tensor

from hwgen.evaluate import evaluate
from hwgen.network import Network
from hwgen.recipe import Recipe
from hwgen.topology import LayerShape, parse_topology
from hwgen.training.calibrate import calibrate
from hwgen.training.cnn import Cnn
from hwgen.training.loop import checkpoint_for, optimise
from hwgen.training.losses import float_loss
from hwgen.training.material import Material, Pictures
from hwgen.training.spiking import SpikingNet
from hwgen.training.tuning import Course, tune
from hwgen.training.windows import Windows

_CALIBRATION_IMAGES = 1024


@dataclass(frozen=True)
class _Run:
    recipe: Recipe
    material: Material

    def checkpoint(self, *settings: object) -> Path:
        recipe, material = self.recipe, self.material
        of_cnn = material.data_hash, recipe.topology, recipe.augment, recipe.training, recipe.seed
        if recipe.events:
            settings += recipe.events, material.coding, material.span, recipe.tuning.ticks
        return checkpoint_for(of_cnn, settings)


def train_network(recipe: Recipe, data: Path, name: str) -> Network:
    """Only the training split is read. Every choice and figure comes from a part held out of it."""
    shapes = parse_topology(recipe.topology)
    material: Material = (
        Windows(recipe, data, shapes) if recipe.events else Pictures(recipe, data, shapes)
    )
    run = _Run(recipe, material)

    with torch.random.fork_rng():
        cnn = _train_cnn(run, shapes)
        torch.manual_seed(recipe.seed)
        samples = material.samples(torch.randperm(len(material))[:_CALIBRATION_IMAGES])
        spiking = SpikingNet.from_cnn(
            cnn, samples, recipe.percentile, recipe.weight_bits, recipe.select
        )
        converted = Network(
            name=name,
            input_shape=shapes[0].source,
            contrast=recipe.contrast,
            coding=material.coding,
            layers=spiking.export(),
            select=recipe.select,
            delta=recipe.delta or 2,
            max_ticks=recipe.max_ticks,
            class_names=material.class_names,
            dataset=recipe.dataset,
        )
        tuned = _tune(run, spiking, cnn, converted)
        torch.manual_seed(recipe.seed)
        hard = material.hard()

    network = calibrate(tuned, *hard, recipe.delta, recipe.tolerance)
    found = evaluate(network, *material.validation)
    provenance = {
        "hwgen": version("hwgen"),
        "torch": str(torch.__version__),
        "recipe": asdict(recipe),
        "training_images": len(material.taught.labels),
        "training_sha256": material.data_hash,
        "validation": {"float_accuracy": material.float_accuracy(cnn)} | asdict(found),
    }
    return replace(network, activity=found.activity, provenance=provenance)


def _train_cnn(run: _Run, shapes: list[LayerShape]) -> Cnn:
    schedule, seed, material = run.recipe.training, run.recipe.seed, run.material
    torch.manual_seed(seed)
    cnn = Cnn(shapes, biased=not run.recipe.events)

    def loss_of(indices: Tensor) -> Tensor:
        values, labels = material.lesson(indices)
        return float_loss(cnn(values), labels)

    def validate() -> str:
        return f"{material.float_accuracy(cnn):.2f} %"

    optimise("training", cnn, loss_of, len(material), schedule, run.checkpoint(), seed, validate)
    return cnn.requires_grad_(False)


def _tune(run: _Run, spiking: SpikingNet, cnn: Cnn, converted: Network) -> Network:
    recipe, tuning, material = run.recipe, run.recipe.tuning, run.material
    lesson = partial(material.tuning_lesson, cnn=cnn)
    settings = tuning, converted.coding, recipe.select, recipe.percentile, recipe.weight_bits
    checkpoint = run.checkpoint(*settings)
    course = Course(lesson, len(material), tuning, checkpoint, recipe.seed, material.span)
    return tune(spiking, converted, course, material.validation)
