"""A simulated sensor that moves before a digit, as N-MNIST's did.

The constants were fitted to N-MNIST's training recordings and the digits that they show.
"""

import torch
from torch import Tensor
from torch.nn import functional

from hwgen.geometry import Shape

SENSOR = Shape(34, 34, 2)
DIGIT = Shape(28, 28, 1)
# The digit's middle from the sensor's, as x and y in pixels, when each saccade starts.
_CORNERS = torch.tensor([[-2.7, -1.7], [-1.0, 3.6], [2.6, -1.6], [-2.7, -1.7]])
_SACCADE_US = 100_000
ROUND_US = (len(_CORNERS) - 1) * _SACCADE_US
# A pixel's OFF and ON events between paper and ink, and in a microsecond of stillness.
_CONTRAST = torch.tensor([5.5, 4.9]).view(-1, 1, 1)
_NOISE = torch.tensor([2e-7, 6e-7]).view(-1, 1, 1)
# The largest random change to the contrast of a recording, and of a pixel.
_RECORDING_SPREAD, _PIXEL_SPREAD = 0.25, 0.5


def event_counts(digits: Tensor, times_us: Tensor) -> Tensor:
    """Each pixel's events from the first time to each later one, by time, digit and polarity.

    `digits` are 0 to 1, in torch's order of axes. `times_us` has a row for each, within one round.
    """
    count, times = times_us.shape
    saccade = (times_us / _SACCADE_US).long().clamp(max=len(_CORNERS) - 2)
    share = (times_us / _SACCADE_US - saccade)[..., None]
    places = torch.lerp(_CORNERS[saccade], _CORNERS[saccade + 1], share)
    pixels = torch.arange(SENSOR.width) - (SENSOR.width - 1) / 2
    x, y = ((pixels - places[..., None]) / (DIGIT.width / 2)).unbind(2)
    grid = torch.stack(torch.broadcast_tensors(x[:, :, None], y[..., None]), dim=-1)
    ink = functional.grid_sample(digits, grid.flatten(1, 2), align_corners=False)
    change = ink.view(count, times, *SENSOR[:2]).transpose(0, 1).diff(dim=0)
    for spread, shape in (_RECORDING_SPREAD, (1, 1)), (_PIXEL_SPREAD, SENSOR[:2]):
        change *= torch.empty(count, *shape).uniform_(1 - spread, 1 + spread)
    # In N-MNIST, ink that arrives gives OFF events.
    seen = torch.stack([change, -change], dim=2).relu_() * _CONTRAST
    for step in range(1, len(seen)):
        seen[step] += seen[step - 1]

    seen += (times_us[:, 1:] - times_us[:, :1]).T[..., None, None, None] * _NOISE
    return seen.add_(torch.rand_like(seen[0])).floor_()
