"""A network with its optimiser: one training step, and its error on other episodes."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from geoentropy_ros.policy import winograd
from geoentropy_ros.policy.act import Act, kl_divergence, masked_l1
from geoentropy_ros.policy.backbones import use_convolution
from geoentropy_ros.policy.batches import Batch
from geoentropy_ros.policy.checkpoint import Tensors
from geoentropy_ros.policy.dropout import Dropout
from geoentropy_ros.policy.memory import keep_freed_memory
from geoentropy_ros.policy.observation import POSITION, Normaliser
from geoentropy_ros.policy.presets import Recipe
from geoentropy_ros.policy.samples import Samples
from geoentropy_ros.policy.spec import PolicySpec
from geoentropy_ros.policy.team import Team

_WARM_UP_SHARE = 0.05


def learning_rate(recipe: Recipe, step: int) -> float:
    if not recipe.anneal:
        return recipe.learning_rate
    warmth = min(1.0, (step + 1) / (_WARM_UP_SHARE * recipe.steps))
    return recipe.learning_rate * warmth * (1 + math.cos(math.pi * step / recipe.steps)) / 2


class _Losses(nn.Module):
    """This process's part of the whole batch's L1 and KL losses."""

    def __init__(self, network: Act, recipe: Recipe, team: Team) -> None:
        super().__init__()
        self.network, self._recipe, self._team = network, recipe, team

    def forward(self, batch: Batch) -> Tensor:
        arrays = batch.images, batch.states, batch.targets, batch.real, batch.latent_noise
        images, states, targets, real, noise = (
            torch.from_numpy(a).to(self._team.device) for a in arrays
        )
        dropout = Dropout(self._recipe.dropout, batch.dropout_seeds)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._team.bf16):
            mean, log_variance = self.network.latent_encoder(states, targets, real, dropout)
            latent = mean + (log_variance / 2).exp() * noise
            predicted = self.network(images, states, latent, dropout, real)
        l1 = masked_l1(predicted, targets, real, batch.real_steps)
        return torch.stack([l1, kl_divergence(mean, log_variance) / self._recipe.batch])


class Learner:
    def __init__(self, network: Act, recipe: Recipe, team: Team) -> None:
        if team.device.type == "cpu":
            keep_freed_memory()
            use_convolution(network, None if team.bf16 else winograd.convolve)
        self.network, self._recipe, self._team = network.to(team.device), recipe, team
        self._losses: nn.Module = _Losses(network, recipe, team)
        if team.size > 1:  # which also gives every process the leader's weights
            self._losses = nn.parallel.DistributedDataParallel(self._losses)
        self._weights: list[Tensor] = list(network.parameters())
        # torch's optimiser class takes seconds to import, and its function is all that is needed.
        # That wants the moments laid out in memory as the weights are.
        self._state = {
            "exp_avg": [torch.zeros_like(weight) for weight in self._weights],
            "exp_avg_sq": [torch.zeros_like(weight) for weight in self._weights],
            "step": [weight.new_zeros(()) for weight in self._weights],
        }

    def learn(self, batch: Batch, step: int) -> tuple[float, float]:
        """The L1 and KL losses. Raises FloatingPointError rather than spoil the weights."""
        recipe, weights = self._recipe, self._weights
        for weight in weights:
            weight.grad = None
        losses = self._losses(batch)
        # Gradients are averaged over the processes, and their losses are parts of a sum.
        ((losses[0] + recipe.kl_weight * losses[1]) * self._team.size).backward()
        gradients = [cast(Tensor, weight.grad) for weight in weights]
        norm = torch.stack(torch._foreach_norm(gradients)).norm()
        l1, kl = self._team.total(losses.detach()).tolist()
        if not math.isfinite(l1 + kl + float(norm)):
            raise FloatingPointError
        with torch.no_grad():
            adamw(
                weights,
                gradients,
                self._state["exp_avg"],
                self._state["exp_avg_sq"],
                [],
                self._state["step"],
                fused=True,
                grad_scale=(norm / recipe.max_gradient_norm).clamp(min=1),
                lr=learning_rate(recipe, step),
                weight_decay=recipe.weight_decay,
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )
        return l1, kl

    def optimiser_state(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy() for name, value in self._named_state()}

    def restore_optimiser(self, leaders_state: Tensors) -> None:
        for name, value in self._named_state():
            plain = value.new_empty(value.shape)
            if self._team.leads:
                plain.copy_(torch.from_numpy(leaders_state[name]))
            self._team.copy_from_leader(plain)
            value.copy_(plain)

    def _named_state(self) -> Iterator[tuple[str, Tensor]]:
        for key, values in self._state.items():
            for (name, _), value in zip(self.network.named_parameters(), values, strict=True):
                yield f"{name}.{key}", value


@torch.no_grad()
def prediction_errors(
    network: Act,
    spec: PolicySpec,
    samples: Samples,
    rows: np.ndarray,
    batch: int,
    image_rows: np.ndarray | None = None,
) -> tuple[float, float]:
    """The normalised L1 error, and the mean position error [mm], as the policy would be run.

    `image_rows` shows it other rows' images, to tell how much it relies on them.
    """
    normaliser = Normaliser(spec.statistics, spec.architecture.relative_actions)
    states, (chunks, real) = samples.states[rows], samples.chunks(rows, spec.chunk)
    seen, device, parts = rows if image_rows is None else image_rows, network.head.weight.device, []
    for start in range(0, len(rows), batch):
        part = slice(start, start + batch)
        inputs = samples.images(seen[part]), normaliser.state(states[part])
        parts.append(network(*(torch.from_numpy(x).to(device) for x in inputs)).cpu().numpy())
    outputs = np.concatenate(parts)
    l1 = np.abs(outputs - normaliser.targets(states, chunks))[real].mean()
    misses = (normaliser.actions(states, outputs) - chunks)[POSITION][real]
    return float(l1), float(1000 * np.linalg.norm(misses, axis=-1).mean())
