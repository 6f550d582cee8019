"""Trains a spiking network through a few of its ticks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from torch import Tensor

from hwgen.coding import Coding
from hwgen.evaluate import evaluate
from hwgen.network import Network
from hwgen.recipe import Tuning
from hwgen.training.examples import Examples
from hwgen.training.loop import optimise
from hwgen.training.losses import spike_loss, tuning_loss
from hwgen.training.material import Labelled
from hwgen.training.spiking import SpikingNet, input_counts


@dataclass(frozen=True)
class Course:
    """`lesson` takes indices below `images`, and gives values, labels and the float logits.

    An event network's values are its input's spikes so far, after every `span` ticks.
    """

    lesson: Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]
    images: int
    tuning: Tuning
    checkpoint: Path
    seed: int
    span: int = 1


def tune(
    spiking: SpikingNet, network: Network, course: Course, validation: Examples | Labelled
) -> Network:
    """`network`, with the layers of `spiking` once they are tuned."""
    tuning = course.tuning
    watched = tuning.spike_cost | tuning.spike_budget
    spiking.prune(tuning.sparsity)

    def loss_of(indices: Tensor) -> Tensor:
        values, labels, teacher = course.lesson(indices)
        if isinstance(network.coding, Coding):
            values = input_counts(values, network.coding, tuning.ticks)
        charge, rates = spiking(values, tuning.ticks, watched, course.span)
        return tuning_loss(charge, labels, teacher, tuning.patience) + spike_loss(rates, tuning)

    def validate() -> str:
        tuned = replace(network, layers=spiking.export())
        found = evaluate(tuned, validation.codes, validation.labels)
        return f"{found.accuracy:.2f} %, {found.ticks:.2f} ticks, {found.spikes:.0f} spikes"

    optimise(
        "tuning", spiking, loss_of, course.images, tuning, course.checkpoint, course.seed, validate
    )
    return replace(network, layers=spiking.export())
