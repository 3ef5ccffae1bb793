"""Random views of a batch, drawn for each row on its own device.

Images are N×C×H×W in [0, 1]. Feature vectors, N×D, have no weak view but themselves.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def weak_view(batch: Tensor, *, mirror: bool = False) -> Tensor:
    """Shift each image by up to an eighth of its side, and with `mirror` flip half of them."""
    if batch.ndim == 2:
        return batch
    matrices = torch.eye(2, device=batch.device).repeat(len(batch), 1, 1)
    if mirror:
        matrices[:, 0, 0] = torch.where(_uniform(batch, 0, 1) < 0.5, -1, 1)
    sides = batch.new_tensor([batch.shape[3], batch.shape[2]])
    pixels = (_uniform(batch, -1 / 8, 1 / 8, 2) * sides).round()  # Whole pixels do not blur.
    return _warp(batch, matrices, 2 * pixels / sides)


def strong_view(batch: Tensor, *, inversion: float = 0.5) -> Tensor:
    """Distort, cut a hole in and recolour each image, and invert the share `inversion` of them.

    In feature vectors, half of the entries are replaced by those of other rows.
    """
    if batch.ndim == 2:
        donors = torch.randint(len(batch), batch.shape, device=batch.device)
        return batch.where(torch.rand_like(batch) < 0.5, batch.gather(0, donors))
    return add_noise(invert(recolour(cut_out(distort(batch))), inversion))


def distort(images: Tensor) -> Tensor:
    """Rotate by up to 15°, shear, scale, stretch and shift."""
    angle = _uniform(images, -math.pi / 12, math.pi / 12)
    cos, sin = angle.cos(), angle.sin()
    matrices = torch.stack([cos, -sin, sin, cos], dim=1).view(-1, 2, 2)
    matrices[:, 0, 1] += _uniform(images, -0.25, 0.25)
    matrices *= (_uniform(images, -0.2, 0.2, 1, 1) + _uniform(images, -0.15, 0.15, 1, 2)).exp()
    return _warp(images, matrices, _uniform(images, -0.18, 0.18, 2))


def recolour(images: Tensor) -> Tensor:
    """Change the contrast, the brightness and the tint."""
    mean = images.mean(dim=(1, 2, 3), keepdim=True)
    contrast = _uniform(images, 0.4, 1.4, 1, 1, 1)
    brightness = _uniform(images, -0.25, 0.25, 1, 1, 1)
    tint = _uniform(images, -0.15, 0.15, images.shape[1], 1, 1)
    return ((images - mean) * contrast + mean + brightness + tint).clamp(0, 1)


def invert(images: Tensor, share: float) -> Tensor:
    """Turn each image into its negative with probability `share`."""
    return torch.where(_uniform(images, 0, 1, 1, 1, 1) < share, 1 - images, images)


def add_noise(images: Tensor) -> Tensor:
    """Add Gaussian noise with a standard deviation of up to 0.1."""
    return (images + torch.randn_like(images) * _uniform(images, 0, 0.1, 1, 1, 1)).clamp(0, 1)


def cut_out(images: Tensor) -> Tensor:
    """Paint a patch of up to 8% of each image, from a square to a thin bar, in a random shade."""
    size, aspect = _uniform(images, 0.03, 0.14, 1), _uniform(images, -1.2, 1.2, 1).exp()
    down, across = (
        (torch.linspace(0, 1, side, device=images.device) - _uniform(images, 0.15, 0.85, 1)).abs()
        < reach
        for side, reach in zip(images.shape[2:], (size * aspect, size / aspect), strict=True)
    )
    shade = _uniform(images, -0.3, 1.3, 1, 1, 1).clamp(0, 1)
    return torch.where(down[:, None, :, None] & across[:, None, None, :], shade, images)


def _uniform(batch: Tensor, low: float, high: float, *shape: int) -> Tensor:
    return batch.new_empty(len(batch), *shape).uniform_(low, high)


def _warp(images: Tensor, matrices: Tensor, shifts: Tensor) -> Tensor:
    maps = torch.cat([matrices, shifts[:, :, None]], dim=2)
    grid = F.affine_grid(maps, list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, padding_mode="reflection", align_corners=False).clamp(0, 1)
