"""Networks that turn (N, 3, H, W) normalised images into (N, tokens, width) features."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from geoentropy_ros.policy.transformer import grid_sinusoids

_PATCH_PX, _PATCH_FEATURES, _KEYPOINTS = 4, 32, 16
_SHARPNESS = 4  # of the keypoints' softmax; with less, they start as the whole image's middle

Convolution = Callable[[Tensor, Tensor, Tensor], Tensor]  # 3 × 3, of an input, a weight and a bias


def use_convolution(network: nn.Module, convolve: Convolution | None) -> None:
    """Have a ResNet compute its unstrided convolutions in another way. None is the plain one."""
    for module in network.modules():
        if isinstance(module, FrozenNorm):
            module.convolve = convolve


class FrozenNorm(nn.Module):
    """Batch norm that keeps ImageNet's values, and so is part of the convolution before it."""

    weight: Tensor
    bias: Tensor
    running_mean: Tensor
    running_var: Tensor
    convolve: Convolution | None = None

    def __init__(self, channels: int) -> None:
        super().__init__()
        for name, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            self.register_buffer(name, torch.full((channels,), float(value)))

    def forward(self, conv: nn.Conv2d, x: Tensor) -> Tensor:
        scale = self.weight * (self.running_var + 1e-5).rsqrt()
        weight = conv.weight * scale[:, None, None, None]
        bias = self.bias - self.running_mean * scale
        if self.convolve and conv.stride == (1, 1):
            return self.convolve(x, weight, bias)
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
    """One token an image: where each of a few learned features lies, and how far it spreads.

    These follow an object smoothly across the image, so few episodes teach them.
    """

    pixels: Tensor

    def __init__(self, width: int, image_size: tuple[int, int]) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, _PATCH_FEATURES, _PATCH_PX, _PATCH_PX)
        self.heat = nn.Linear(_PATCH_FEATURES, _KEYPOINTS, bias=False)
        self.project = nn.Linear(4 * _KEYPOINTS, width)
        axes = (torch.linspace(-3, 3, side // _PATCH_PX) for side in image_size)
        pixels = torch.cartesian_prod(*axes)
        self.register_buffer("pixels", torch.cat([pixels, pixels**2], dim=1), persistent=False)
        self.register_buffer("places", torch.zeros(1, width), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        features = self.patches(images).relu_().flatten(2)
        heat = ((_SHARPNESS * self.heat.weight) @ features).softmax(dim=-1)
        mean, square = (heat @ self.pixels).chunk(2, dim=-1)
        spread = (square - mean * mean + 0.01).sqrt()
        return self.project(torch.cat([mean, spread], dim=-1).flatten(1))[:, None]
