"""The loss that tunes a spiking network to decide early, rightly, and on few spikes."""

import torch
from torch import Tensor
from torch.nn import functional

# Logits for each threshold's worth of output charge.
_SHARPNESS = 4.0
_TEMPERATURE = 2.0


def tuning_loss(charge: Tensor, labels: Tensor, teacher: Tensor) -> Tensor:
    """`charge` is the output's, by tick, image and class; `teacher` is the CNN's logits.

    On every tick the right class should have the most charge, and the others rank as the CNN
    ranks them. Terminate Delta also needs the right one to keep firing and the others silent.
    """
    ticks, images, classes = charge.shape
    elapsed = torch.arange(1.0, ticks + 1).view(-1, 1, 1)
    logits = (_SHARPNESS * charge / elapsed.sqrt()).flatten(0, 1)
    ranking = functional.cross_entropy(logits, labels.repeat(ticks))
    soft = (teacher / _TEMPERATURE).softmax(dim=1).repeat(ticks, 1)
    imitation = functional.cross_entropy(logits / _TEMPERATURE, soft) * _TEMPERATURE**2
    winners = functional.one_hot(labels, classes).bool()
    margin = torch.where(winners, charge - (elapsed + 1) / 2, 1 - charge) / elapsed.sqrt()
    firing = functional.softplus(-_SHARPNESS * margin).sum() / (ticks * images)
    return 0.5 * ranking + 0.5 * imitation + 0.5 * firing
