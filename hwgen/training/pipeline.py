"""From a recipe and a data set to a network: train, convert, tune, calibrate."""

import hashlib
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hwgen.coding import Coding
from hwgen.data import Split, load_split
from hwgen.errors import HwgenError
from hwgen.evaluate import evaluate
from hwgen.files import cache_folder
from hwgen.network import Activity, Network
from hwgen.preprocess import encode
from hwgen.recipe import Augmentation, Recipe
from hwgen.topology import LayerShape, parse_topology
from hwgen.training.augment import distort, to_codes, to_values
from hwgen.training.calibrate import calibrate
from hwgen.training.cnn import Cnn, float_loss
from hwgen.training.loop import optimise
from hwgen.training.spiking import SpikingNet, input_counts
from hwgen.training.tuning import tuning_loss

_CALIBRATION_IMAGES = 1024


@dataclass(frozen=True)
class Examples:
    codes: NDArray[np.int8]
    labels: NDArray[np.int64]

    def batch(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        chosen = indices.numpy()
        return to_values(torch.from_numpy(self.codes[chosen])), torch.from_numpy(
            self.labels[chosen]
        )

    def distorted(self, limits: Augmentation) -> "Examples":
        values, _ = self.batch(torch.arange(len(self.labels)))
        return Examples(to_codes(distort(values, limits)).numpy(), self.labels)


def train_network(recipe: Recipe, data: Path, name: str) -> Network:
    """Only the training split is read. Every choice and figure comes from a part held out of it."""
    shapes = parse_topology(recipe.topology)
    split = load_split(data, "train", shapes[0].source, class_names=recipe.class_names)
    class_names = _class_names(recipe, split, shapes[-1].output.channels)
    codes, held = encode(split.images, recipe.contrast), hold_out(split, recipe)
    taught = Examples(codes[~held], split.labels[~held])
    validation = Examples(codes[held], split.labels[held])
    data_hash = hashlib.sha256(taught.codes.tobytes() + taught.labels.tobytes()).hexdigest()

    with torch.random.fork_rng():
        torch.manual_seed(recipe.seed)
        cnn = _train_cnn(recipe, shapes, taught, validation, data_hash)
        torch.manual_seed(recipe.seed)
        samples, _ = taught.batch(torch.randperm(len(taught.labels))[:_CALIBRATION_IMAGES])
        spiking = SpikingNet(cnn, samples, recipe.weight_bits, recipe.select)
        converted = Network(
            name=name,
            input_shape=shapes[0].source,
            contrast=recipe.contrast,
            coding=Coding(recipe.coding, signed=recipe.contrast is not None),
            layers=spiking.export(),
            select=recipe.select,
            delta=recipe.delta or 2,
            max_ticks=recipe.max_ticks,
            class_names=class_names,
            dataset=recipe.dataset,
        )
        tuned = _tune(recipe, spiking, cnn, converted, taught, validation, data_hash)
        torch.manual_seed(recipe.seed)
        # Held-out images are easier than new ones, and too few of them fail to tell settings apart.
        hard = validation.distorted(recipe.augment)

    network = calibrate(tuned, hard.codes, hard.labels, recipe.delta, recipe.tolerance)
    found = evaluate(network, validation.codes, validation.labels)
    provenance = {
        "hwgen": version("hwgen"),
        "torch": str(torch.__version__),
        "recipe": asdict(recipe),
        "training_images": len(taught.labels),
        "training_sha256": data_hash,
        "validation": {"float_accuracy": _accuracy(cnn, validation)} | asdict(found),
    }
    activity = Activity(found.ticks, tuple(found.spikes_by_layer.values()))
    return replace(network, activity=activity, provenance=provenance)


def hold_out(split: Split, recipe: Recipe) -> NDArray[np.bool_]:
    """Mark a share of each class for validation, keeping each group of near copies together."""
    rng = np.random.default_rng(recipe.seed)
    held = np.zeros(len(split.labels), np.bool_)
    for label in np.unique(split.labels):
        own = split.labels == label
        groups = rng.permutation(np.unique(split.groups[own]))
        count = min(max(1, round(len(groups) * recipe.validation)), len(groups) - 1)
        # A group may span classes, as a writer does. Those held already count.
        free = groups[~np.isin(groups, split.groups[own & held])]
        held |= np.isin(split.groups, free[: max(0, count - (len(groups) - len(free)))])
    if not held.any() or (~held).sum() < 2:
        raise HwgenError(
            f"{len(held)} images are too few to hold some out; "
            "give each class two or more that are not frames of one track"
        )
    return held


def _class_names(recipe: Recipe, split: Split, outputs: int) -> tuple[str, ...]:
    names = recipe.class_names or split.class_names
    classes = len(names) if names else int(split.labels.max()) + 1
    if classes != outputs:
        raise HwgenError(
            f"the topology ends in {outputs} outputs, but there are {classes} classes; "
            f"end it with -{classes}"
        )
    return names or tuple(map(str, range(classes)))


def _checkpoint(*inputs: object) -> Path:
    """A checkpoint is named after all that shapes it, so it never resumes another run."""
    key = hashlib.sha256(repr((version("hwgen"), inputs)).encode()).hexdigest()
    return cache_folder("checkpoints") / f"{key[:32]}.pt"


def _cnn_settings(recipe: Recipe) -> tuple[object, ...]:
    return recipe.topology, recipe.augment, recipe.training, recipe.seed


def _train_cnn(
    recipe: Recipe, shapes: list[LayerShape], taught: Examples, validation: Examples, data_hash: str
) -> Cnn:
    cnn = Cnn(shapes)

    def loss_of(indices: Tensor) -> Tensor:
        values, labels = taught.batch(indices)
        return float_loss(cnn(distort(values, recipe.augment)), labels)

    def validate() -> str:
        return f"{_accuracy(cnn, validation):.2f} %"

    checkpoint = _checkpoint(data_hash, _cnn_settings(recipe))
    images = len(taught.labels)
    optimise("training", cnn, loss_of, images, recipe.training, checkpoint, recipe.seed, validate)
    return cnn


def _tune(
    recipe: Recipe,
    spiking: SpikingNet,
    cnn: Cnn,
    converted: Network,
    taught: Examples,
    validation: Examples,
    data_hash: str,
) -> Network:
    tuning = recipe.tuning

    def loss_of(indices: Tensor) -> Tensor:
        values, labels = taught.batch(indices)
        values = distort(values, recipe.augment)
        with torch.no_grad():
            teacher = cnn(values)
        charge, rates = spiking(input_counts(values, converted.coding, tuning.ticks), tuning.ticks)
        spikes = sum(cost * rates[layer] / 1000 for layer, cost in tuning.spike_cost.items())
        return tuning_loss(charge, labels, teacher) + spikes

    def validate() -> str:
        network = replace(converted, layers=spiking.export())
        found = evaluate(network, validation.codes, validation.labels)
        return f"{found.accuracy:.2f} %, {found.ticks:.2f} ticks, {found.spikes:.0f} spikes"

    settings = tuning, converted.coding, recipe.select, recipe.weight_bits
    checkpoint = _checkpoint(data_hash, _cnn_settings(recipe), settings)
    images = len(taught.labels)
    optimise("tuning", spiking, loss_of, images, tuning, checkpoint, recipe.seed, validate)
    return replace(converted, layers=spiking.export())


@torch.no_grad()
def _accuracy(cnn: Cnn, examples: Examples) -> float:
    batches = map(examples.batch, torch.arange(len(examples.labels)).split(256))
    right = sum(int((cnn(values).argmax(dim=1) == labels).sum()) for values, labels in batches)
    return 100 * right / len(examples.labels)
