"""Networks that turn (N, 3, H, W) normalised images into (N, tokens, width) features."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from geoentropy_ros.policy.transformer import grid_sinusoids


class FrozenNorm(nn.Module):
    """Batch norm that keeps ImageNet's values, and so is part of the convolution before it."""

    weight: Tensor
    bias: Tensor
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        for name, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            self.register_buffer(name, torch.full((channels,), float(value)))

    def forward(self, conv: nn.Conv2d, x: Tensor) -> Tensor:
        scale = self.weight * (self.running_var + 1e-5).rsqrt()
        weight = conv.weight * scale[:, None, None, None]
        bias = self.bias - self.running_mean * scale
        return functional.conv2d(x, weight, bias, conv.stride, conv.padding)


def _conv(inputs: int, outputs: int, size: int, stride: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv(inputs, outputs, 3, outputs // inputs), FrozenNorm(outputs)
        self.conv2, self.bn2 = _conv(outputs, outputs, 3, 1), FrozenNorm(outputs)
        shortcut = [_conv(inputs, outputs, 1, 2), FrozenNorm(outputs)] if inputs < outputs else []
        self.downsample = nn.ModuleList(shortcut)

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2, self.bn1(self.conv1, x).relu_())
        skip = self.downsample[1](self.downsample[0], x) if self.downsample else x
        return change.add_(skip).relu_()


class ResNet18(nn.Module):
    """Its parts have the names that published ImageNet weights use."""

    def __init__(self, width: int, image_size: tuple[int, int]) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv(3, 64, 7, 2), FrozenNorm(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs))
            for inputs, outputs in [(64, 64), (64, 128), (128, 256), (256, 512)]
        )
        self.project = nn.Linear(512, width)
        rows, columns = (math.ceil(side / 32) for side in image_size)
        self.register_buffer("places", grid_sinusoids(rows, columns, width), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        # Pooling and ReLU commute, and in this order ReLU has a quarter of the work.
        x = functional.max_pool2d(self.bn1(self.conv1, images), 3, 2, 1).relu()
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.project(x.flatten(2).transpose(1, 2))


class Keypoints(nn.Module):
    """Four convolutions. The tokens are a coarse grid, and one of where fine features lie.

    A feature's mean position follows an object smoothly, so few episodes teach it.
    """

    pixels: Tensor

    def __init__(self, width: int, image_size: tuple[int, int], channels: int = 32) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(3, channels, 4, 4), nn.ReLU())
        self.heat = nn.Conv2d(channels, channels, 1)
        self.coarse = nn.Sequential(
            nn.Conv2d(channels, channels, 3, 2, 1),
            nn.GroupNorm(4, channels),
            nn.ReLU(),
            nn.Conv2d(channels, width, 3, 2, 1),
        )
        self.project = nn.Linear(2 * channels, width)
        fine = [side // 4 for side in image_size]
        pixels = torch.cartesian_prod(*(torch.linspace(-2, 2, side) for side in fine))
        self.register_buffer("pixels", pixels, persistent=False)
        grid = grid_sinusoids(math.ceil(fine[0] / 4), math.ceil(fine[1] / 4), width)
        self.register_buffer("places", functional.pad(grid, (0, 0, 1, 0)), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        fine = self.fine(images)
        points = (4 * self.heat(fine).flatten(2)).softmax(dim=-1) @ self.pixels
        grid = self.coarse(fine).flatten(2).transpose(1, 2)
        return torch.cat([self.project(points.flatten(1))[:, None], grid], dim=1)
