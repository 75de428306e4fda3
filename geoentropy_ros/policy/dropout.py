"""Dropout whose masks belong to the sample, not to the process that happens to hold it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_LEVELS = 1 << 16
_BITS = {2: torch.int16, 4: torch.int32}  # NumPy has no bf16, and zero is the same in all types


class Dropout:
    """Dropout for one batch, with a seed per sample. A tensor of one row stands for them all.

    On a CPU, 16 raw bits per value also cost far less than torch's own masks.
    """

    def __init__(self, rate: float = 0.0, seeds: Sequence[int] = ()) -> None:
        self.rate, self._threshold = rate, round(rate * _LEVELS)
        self.scale = _LEVELS / (_LEVELS - self._threshold)
        self._streams = [np.random.SFC64(seed) for seed in seeds] if rate else []
        if self._streams and torch.cuda.is_available():
            torch.cuda.manual_seed(int(self._streams[0].random_raw()))

    def __call__(self, x: Tensor) -> Tensor:
        if not self.rate:
            return x
        shape = (len(self._streams), *x.shape[1:])
        if not x.is_cpu:
            return torch.nn.functional.dropout(x.expand(shape), self.rate)
        mask = torch.full(shape, self.scale, dtype=x.dtype)
        self.clear(mask.unbind())
        return x * mask

    def clear(self, samples: Sequence[Tensor]) -> None:
        """Set the dropped values of each sample to zero, in place and unseen by autograd."""
        for stream, sample in zip(self._streams, samples, strict=True):
            values = sample.detach().view(-1).view(_BITS[sample.itemsize]).numpy()
            levels = stream.random_raw(-(-len(values) // 4)).view(np.uint16)[: len(values)]
            values *= levels >= self._threshold


NO_DROPOUT = Dropout()
