"""ACT's transformer layers. Tokens are (batch, length, width)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from geoentropy_ros.policy.dropout import Dropout
from geoentropy_ros.policy.spec import Architecture

_ROW_STEP = 16  # torch keeps megabytes for each shape of a bf16 product, so there should be few


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """(N, width) sines and cosines, in turn, of (N,) positions at falling frequencies."""
    angles = positions[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def grid_sinusoids(rows: int, columns: int, width: int) -> Tensor:
    """(rows * columns, width) places in an image, whose far edges lie at 2π whatever its size."""
    y, x = (
        sinusoids(torch.arange(1, count + 1) * (2 * math.pi / count), width // 2)
        for count in (rows, columns)
    )
    return torch.cat([y.repeat_interleave(columns, dim=0), x.repeat(rows, 1)], dim=1)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, dropout: Dropout, bias: Tensor | None
    ) -> Tensor:
        q, k, v = (
            tokens.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for tokens in (self.query(query), self.key(key), self.value(value))
        )
        if dropout.rate:
            scores = (q * q.shape[-1] ** -0.5) @ k.transpose(2, 3)
            mixed = dropout((scores if bias is None else scores + bias).softmax(dim=-1)) @ v
        else:
            mixed = functional.scaled_dot_product_attention(
                q.expand(len(k), -1, -1, -1), k, v, bias
            )
        return self.out(mixed.transpose(1, 2).flatten(2))


class Residual(nn.LayerNorm):
    """The norm and the skip connection around a block: `leave(x, block(enter(x)))`."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture.width)
        self.first = architecture.norm_first

    def enter(self, x: Tensor) -> Tensor:
        return self(x) if self.first else x

    def leave(self, x: Tensor, change: Tensor) -> Tensor:
        return x + change if self.first else self(x + change)


class EncoderLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.attention = Attention(architecture.width, architecture.heads)
        self.widen = nn.Linear(architecture.width, architecture.feed_forward)
        self.narrow = nn.Linear(architecture.feed_forward, architecture.width)
        self.attention_norm, self.feed_norm = Residual(architecture), Residual(architecture)

    def forward(
        self,
        x: Tensor,
        places: Tensor,
        dropout: Dropout,
        real: Tensor | None = None,
        keep: int | None = None,
    ) -> Tensor:
        """`real` marks the tokens that are no padding. `keep` leading ones are computed, or all."""
        bias = None if real is None else real.float().log()[:, None, None]
        x = self.attend(x, places, dropout, bias, keep)
        return self.feed_forward(x, dropout, None if keep else real)

    def attend(
        self, x: Tensor, places: Tensor, dropout: Dropout, bias: Tensor | None, keep: int | None
    ) -> Tensor:
        values = self.attention_norm.enter(x)
        keys = queries = values + places
        if keep:
            x, queries = x[:, :keep], keys[:, :keep]
        change = self.attention(queries, keys, values, dropout, bias)
        return self.attention_norm.leave(x, dropout(change))

    def feed_forward(self, x: Tensor, dropout: Dropout, real: Tensor | None) -> Tensor:
        """Tokens that are not `real` may come out as anything."""
        tokens = self.feed_norm.enter(x)
        if dropout.rate and x.is_cpu:
            change = self._feed_sparingly(tokens, dropout, real)
        else:
            change = self.narrow(dropout(self.widen(tokens).relu()))
        return self.feed_norm.leave(x, dropout(change))

    def _feed_sparingly(self, tokens: Tensor, dropout: Dropout, real: Tensor | None) -> Tensor:
        """The same without the padding, and with no mask: ReLU stops the gradient at any zero."""
        real = tokens.new_ones(tokens.shape[:2], dtype=torch.bool) if real is None else real
        counts = real.sum(dim=1).tolist()
        rows = sum(counts)
        hidden = self.widen(functional.pad(tokens[real], (0, 0, 0, -rows % _ROW_STEP)))
        dropout.clear(hidden[:rows].split(counts))
        change = dropout.scale * functional.linear(hidden.relu_(), self.narrow.weight)[:rows]
        return torch.zeros_like(tokens).index_put((real,), change + self.narrow.bias)


class DecoderLayer(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.own = EncoderLayer(architecture)
        self.attention = Attention(architecture.width, architecture.heads)
        self.attention_norm = Residual(architecture)

    def forward(
        self,
        x: Tensor,
        places: Tensor,
        keys: Tensor,
        values: Tensor,
        dropout: Dropout,
        real: Tensor | None,
    ) -> Tensor:
        x = self.own.attend(x, places, dropout, None, None)
        change = self.attention(self.attention_norm.enter(x) + places, keys, values, dropout, None)
        return self.own.feed_forward(self.attention_norm.leave(x, dropout(change)), dropout, real)
