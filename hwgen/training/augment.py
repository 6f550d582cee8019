"""Random distortions of training pictures."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from hwgen.coding import CODE_MAX
from hwgen.recipe import Augmentation


def to_values(codes: Tensor) -> Tensor:
    """Codes, with channels last, as a batch of values in -1 to 1 in torch's order of axes."""
    return codes.permute(0, 3, 1, 2).div(CODE_MAX)


def to_codes(values: Tensor) -> Tensor:
    return values.mul(CODE_MAX).round().to(torch.int8).permute(0, 2, 3, 1).contiguous()


def distort(values: Tensor, limits: Augmentation) -> Tensor:
    count, _, height, width = values.shape

    def spread(limit: float, *shape: int) -> Tensor:
        return (torch.rand(count, *shape) * 2 - 1) * limit

    angle = spread(math.radians(limits.degrees))
    cos, sin, aspect = angle.cos(), angle.sin(), width / height
    turn = torch.stack([cos, -sin / aspect, sin * aspect, cos], dim=1).view(count, 2, 2)
    zoom = 1 + spread(limits.zoom * 0.7, 1, 1) + spread(limits.zoom * 0.3, 2, 1)
    # The grid runs from -1 to 1, so a fraction of the picture is twice that on the grid.
    matrix = torch.cat([turn * zoom, spread(2 * limits.shift, 2, 1)], dim=2)
    grid = functional.affine_grid(matrix, list(values.shape), align_corners=False)
    moved = functional.grid_sample(values, grid, padding_mode="border", align_corners=False)

    def stripe(length: int) -> Tensor:
        distance = (torch.linspace(0, 1, length) - torch.rand(count, 1)).abs()
        return distance < torch.rand(count, 1) * limits.erase / 2

    kept = ~(stripe(height)[:, None, :, None] & stripe(width)[:, None, None, :])
    changed: Tensor = (moved * kept * (1 + spread(limits.gain, 1, 1, 1))).clamp(-1, 1)
    return changed.contiguous(memory_format=torch.channels_last)
