"""Dropout whose masks belong to the sample, not to the process that happens to hold it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_LEVELS = 1 << 16


class Dropout:
    """Dropout for one batch, with a seed per sample. A tensor of one row stands for them all.

    On a CPU, 16 raw bits per value also cost far less than torch's own masks.
    """

    def __init__(self, rate: float = 0.0, seeds: Sequence[int] = ()) -> None:
        self.rate = rate
        self._streams = [np.random.SFC64(seed) for seed in seeds] if rate else []
        if self._streams and torch.cuda.is_available():
            torch.cuda.manual_seed(int(self._streams[0].random_raw()))

    def __call__(self, x: Tensor) -> Tensor:
        if not self.rate:
            return x
        shape = (len(self._streams), *x.shape[1:])
        if x.device.type != "cpu":
            return torch.nn.functional.dropout(x.expand(shape), self.rate)
        count, threshold = x[0].numel(), round(self.rate * _LEVELS)
        scale = np.float32(_LEVELS / (_LEVELS - threshold))
        mask = torch.empty(len(self._streams), count)
        for stream, row in zip(self._streams, mask.numpy(), strict=True):
            levels = stream.random_raw(-(-count // 4)).view(np.uint16)[:count]
            np.multiply(levels >= threshold, scale, out=row)
        return x * mask.view(shape)


NO_DROPOUT = Dropout()
