"""3 × 3 convolution with a quarter of the multiplications (Lavin and Gray, arXiv:1509.09308).

An image is cut into overlapping 6 × 6 tiles. A linear map takes each to 36 points, where the
convolution is one matrix product per point, and another map gives 4 × 4 outputs. The result is
the same but for rounding, which the maps magnify too much for bf16. cuDNN does this by itself;
torch on a CPU does not.
"""

import math
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from torch import Tensor
from torch.nn import functional

_TO_POINTS = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL_TO_POINTS = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_FROM_POINTS = np.array(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)
_POINTS = 36
_MIN_TILES = 32  # with fewer, mapping the kernel costs more than the products save
_MIN_DENSE_CHANNELS = 128  # with fewer, dense maps do
_MIN_STRIP_TILES = 1000  # with fewer, the many small steps do
_GROUP_BYTES = 6 << 20  # images are taken a few at a time, so that their points stay in the cache


def convolve(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`conv2d(x, weight, bias, padding=1)` for training, quickest with the channels last."""
    if len(x) * _tiles(*x.shape[2:]) < _MIN_TILES:
        return functional.conv2d(x, weight, bias, padding=1)
    return _Convolution.apply(x, _kernel(weight), bias)


def convolve_densely(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The same in gathers and dense products, which OpenVINO runs well."""
    images, channels, height, width = map(int, x.shape)
    tiles_in_all, is_narrow = images * _tiles(height, width), channels < _MIN_DENSE_CHANNELS
    if is_narrow and tiles_in_all >= _MIN_STRIP_TILES and height % 4 == 0:
        return _convolve_strips(x, weight, bias)
    if is_narrow or tiles_in_all < _MIN_TILES:
        return functional.conv2d(x, weight, bias, padding=1)
    count = images * height * width
    margins = [(0, 0), (1, 1 + -height % 4), (1, 1 + -width % 4)]
    pixels = np.pad(np.arange(count).reshape(-1, height, width), margins, constant_values=count)
    tiles = sliding_window_view(pixels, (6, 6), (1, 2))[:, ::4, ::4].transpose(3, 4, 0, 1, 2)
    sources, targets = tiles.ravel(), np.argsort(tiles[1:5, 1:5].ravel())[:count]

    # Through three dimensions, OpenVINO changes the layout with fewer copies than through four.
    rows = x.flatten(2).transpose(1, 2).reshape(-1, channels)
    rows = torch.cat([rows, x.new_zeros(1, channels)])
    points = _squared(_TO_POINTS) @ rows.index_select(0, torch.tensor(sources)).view(_POINTS, -1)
    products = points.view(_POINTS, -1, channels) @ _kernel(weight).transpose(1, 2)
    rows = (_squared(_FROM_POINTS) @ products.view(_POINTS, -1)).view(-1, channels)
    rows = rows.index_select(0, torch.tensor(targets)) + bias
    return rows.view(images, -1, channels).transpose(1, 2).reshape(images, channels, height, width)


def _convolve_strips(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The maps along the height alone, which save half and move far less memory."""
    images, channels, height, width = map(int, x.shape)
    taps = torch.tensor(_TO_POINTS).float().view(6, 1, 1, 6, 1).repeat(1, channels, 1, 1, 1)
    kernels = torch.einsum("py,oiyx->poix", torch.tensor(_KERNEL_TO_POINTS).float(), weight)
    products = []
    for point in range(6):
        strips = functional.conv2d(x, taps[point], None, (4, 1), (1, 0), groups=channels)
        offset = bias if point == 1 else None  # every output takes this point once
        products.append(functional.conv2d(strips, kernels[point, :, :, None], offset, 1, (0, 1)))
    terms = (
        [k * y for k, y in zip(row, products, strict=True) if k] for row in _FROM_POINTS.tolist()
    )
    rows = torch.cat([reduce(torch.add, each) for each in terms], dim=3)
    return rows.permute(0, 2, 3, 1).reshape(images, height, width, channels).permute(0, 3, 1, 2)


def _kernel(weight: Tensor) -> Tensor:
    """(36, outputs, inputs)"""
    taps = weight.permute(2, 3, 0, 1).reshape(9, -1)
    return (_squared(_KERNEL_TO_POINTS) @ taps).view(_POINTS, *weight.shape[:2])


def _squared(matrix: np.ndarray) -> Tensor:
    """The map of a square that applies `matrix` to its rows and to its columns."""
    return torch.from_numpy(np.kron(matrix, matrix)).float()


def _tiles(height: int, width: int) -> int:
    return math.ceil(height / 4) * math.ceil(width / 4)


class _SparseMap:
    """Multiplies by a sparse matrix, which gathers, pads and transforms in a single pass."""

    def __init__(self, matrix: Any) -> None:
        matrix = matrix.tocsr().astype(np.float32)
        self._starts, self._columns, self._values = map(
            torch.from_numpy, (matrix.indptr[:-1], matrix.indices, matrix.data)
        )

    def __call__(self, x: Tensor) -> Tensor:
        rows = x.detach().reshape(-1, x.shape[-1])
        return functional.embedding_bag(
            self._columns, rows, self._starts, mode="sum", per_sample_weights=self._values
        )

    def to_points(self, pixels: Tensor) -> Tensor:
        """(36, tiles, channels)"""
        return self(pixels).view(-1, _POINTS, pixels.shape[-1]).transpose(0, 1)


class _Maps(NamedTuple):
    inputs: _SparseMap
    outputs: _SparseMap
    output_gradients: _SparseMap
    input_gradients: _SparseMap


@lru_cache(maxsize=16)
def _maps(images: int, height: int, width: int) -> _Maps:
    def pixels_to_points(block: np.ndarray, padding: int) -> Any:
        """The rows in two orders: by tile, as maps write them, and by point, as products do."""
        y, x = (_along(block, padding, length) for length in (height, width))
        matrix = sparse.kron(sparse.identity(images), sparse.kron(y, x, "csr"), "csr")
        rows = np.arange(matrix.shape[0]).reshape(-1, 6, math.ceil(width / 4), 6)
        return matrix[rows.transpose(0, 2, 1, 3).ravel()], matrix[
            rows.transpose(1, 3, 0, 2).ravel()
        ]

    inputs, input_gradients = pixels_to_points(_TO_POINTS, 1)
    output_gradients, outputs = pixels_to_points(_FROM_POINTS.T, 0)
    return _Maps(*map(_SparseMap, (inputs, outputs.T, output_gradients, input_gradients.T)))


def _along(block: np.ndarray, padding: int, length: int) -> Any:
    """The map from a line of pixels to the points of its tiles."""
    tiles = math.ceil(length / 4)
    matrix = np.zeros((tiles, 6, 4 * tiles + 2), np.float32)
    for tile in range(tiles):
        matrix[tile, :, 4 * tile : 4 * tile + block.shape[1]] = block
    return sparse.csr_matrix(matrix[..., padding : padding + length].reshape(-1, length))


def _groups(x: Tensor) -> tuple[Tensor, ...]:
    """(few, H, W, C) views of (N, C, H, W) images."""
    channels, tiles = x.shape[1], _tiles(*x.shape[2:])
    cached = _GROUP_BYTES // (4 * _POINTS * channels * tiles)
    return x.permute(0, 2, 3, 1).split(max(cached, math.ceil(channels / tiles)))


def _empty(like: Tensor) -> Tensor:
    return torch.empty_like(like, memory_format=torch.channels_last)


class _Convolution(torch.autograd.Function):
    """With as many channels out as in."""

    @staticmethod
    def forward(context: Any, x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        y, points = _empty(x), []
        for source, target in zip(_groups(x), _groups(y), strict=True):
            maps = _maps(*source.shape[:3])
            points.append(maps.inputs.to_points(source))
            outputs = maps.outputs(points[-1] @ kernel.transpose(1, 2))
            torch.add(outputs.view_as(target), bias, out=target)
        context.save_for_backward(kernel, *points)
        return y

    @staticmethod
    def backward(context: Any, y_gradient: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        kernel, *points = context.saved_tensors
        x_gradient, kernel_gradient = _empty(y_gradient), torch.empty_like(kernel)
        groups = zip(_groups(y_gradient), _groups(x_gradient), points, strict=True)
        for index, (source, target, inputs) in enumerate(groups):
            maps = _maps(*source.shape[:3])
            gradient = maps.output_gradients.to_points(source)
            kernel_gradient.baddbmm_(gradient.transpose(1, 2), inputs, beta=min(index, 1))
            target.copy_(maps.input_gradients(gradient @ kernel).view_as(target))
        return x_gradient, kernel_gradient, None
