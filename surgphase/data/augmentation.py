"""Random changes to training frames, applied to a whole batch on its device."""

import math
from dataclasses import astuple, dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from surgphase.errors import InputError

_GEOMETRY_DRAWS, _COLOUR_DRAWS = 5, 6


@dataclass(frozen=True)
class Augmentation:
    """How much training frames vary. Zero switches a change off.

    Args:
        crop: The largest share of the picture's side that a random crop removes.
        rotation: The largest turn either way, in degrees.
        flip: The chance of mirroring left and right.
        colour: The largest relative change in brightness, contrast and saturation.
            Each channel's own gain changes by up to half as much.
    """

    crop: float = 0.2
    rotation: float = 10.0
    flip: float = 0.0
    colour: float = 0.2

    def __post_init__(self) -> None:
        if not (0 <= self.crop < 1 and 0 <= self.flip <= 1 and 0 <= self.colour < 1):
            raise InputError(f"augmentation: crop, flip and colour must be from 0 to 1, not {self}.")

    def __bool__(self) -> bool:
        return any(astuple(self))

    @staticmethod
    def draw(samples: int, rng: np.random.Generator) -> np.ndarray:
        """The random numbers for a video: a row per sample, each from -1 to 1."""
        return rng.random((samples, _GEOMETRY_DRAWS + _COLOUR_DRAWS), dtype=np.float32) * 2 - 1

    def __call__(self, frames: Tensor, draws: Tensor) -> Tensor:
        """Change uint8 frames [T, 3, H, W] as their `draws` say. The result has values 0–255."""
        if not self:
            return frames
        geometry, colour = draws.split([_GEOMETRY_DRAWS, _COLOUR_DRAWS], dim=1)
        pictures = frames.float()
        if self.crop or self.rotation or self.flip:
            pictures = self._warp(pictures, geometry)
        return self._recolour(pictures, colour) if self.colour else pictures

    def _warp(self, pictures: Tensor, draws: Tensor) -> Tensor:
        zoom, right, down, turn, mirror = draws[:, :, None, None].unbind(1)
        side = 1 - self.crop * (zoom + 1) / 2
        angle = turn * math.radians(self.rotation)
        cos, sin = side * angle.cos(), side * angle.sin()
        height, width = pictures.shape[2:]
        x = _pixel_centres(width, pictures) * torch.where((mirror + 1) / 2 < self.flip, -1, 1)
        y = _pixel_centres(height, pictures)[:, None]
        # Sums of a row and a column: several times cheaper than affine_grid's product per pixel.
        grid = pictures.new_empty(len(pictures), 2, height, width)
        torch.sub(cos * x + right * (1 - side), sin * y, out=grid[:, 0])
        torch.add(sin * x + down * (1 - side), cos * y, out=grid[:, 1])
        return F.grid_sample(pictures, grid.permute(0, 2, 3, 1), align_corners=False)

    def _recolour(self, pictures: Tensor, draws: Tensor) -> Tensor:
        """All four changes are linear, so they make one 3×3 matrix and an offset per frame."""
        brightness, contrast, saturation = (1 + self.colour * draws[:, :3, None, None]).unbind(1)
        gain = brightness * (1 + self.colour / 2 * draws[:, 3:, None])
        mix = saturation * torch.eye(3, dtype=draws.dtype, device=draws.device) + (1 - saturation) / 3
        pixels = pictures.flatten(2)
        offset = gain * (1 - contrast) * pixels.mean((1, 2), keepdim=True)
        return torch.baddbmm(offset, gain * contrast * mix, pixels).clamp_(0, 255).view_as(pictures)


def _pixel_centres(count: int, like: Tensor) -> Tensor:
    return (2 * torch.arange(count, dtype=like.dtype, device=like.device) + 1) / count - 1
