"""Action Chunking with Transformers (Zhao et al., arXiv:2304.13705), in normalised units."""

import torch
from torch import Tensor, nn

from geoentropy_ros.policy.backbones import Keypoints, ResNet18
from geoentropy_ros.policy.dropout import NO_DROPOUT, Dropout
from geoentropy_ros.policy.spec import POSE_SIZE, Architecture
from geoentropy_ros.policy.transformer import DecoderLayer, EncoderLayer, sinusoids

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class _FullLinear(nn.Linear):
    """Stays in float32 under autocast, which would round a pose to three digits."""

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return super().forward(x)


class LatentEncoder(nn.Module):
    """The CVAE's encoder: the style of a chunk of actions. Only training uses it."""

    places: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, layers = architecture.width, architecture.latent_layers
        self.summary = nn.Parameter(torch.randn(1, width))
        self.state, self.action = nn.Linear(POSE_SIZE, width), nn.Linear(POSE_SIZE, width)
        self.layers = nn.ModuleList(EncoderLayer(architecture) for _ in range(layers))
        self.norm = _closing_norm(architecture)
        self.out = _FullLinear(width, 2 * architecture.latent_size)
        places = sinusoids(torch.arange(architecture.chunk + 2.0), width)
        self.register_buffer("places", places, persistent=False)

    def forward(
        self, state: Tensor, actions: Tensor, real: Tensor, dropout: Dropout
    ) -> tuple[Tensor, ...]:
        """The latent's mean and log variance."""
        summary = self.summary.expand(len(state), 1, -1)
        x = torch.cat([summary, self.state(state)[:, None], self.action(actions)], dim=1)
        real = nn.functional.pad(real, (2, 0), value=True)
        for layer in self.layers:
            # Of the last layer only the summary token is read.
            x = layer(x, self.places, dropout, real, keep=1 if layer is self.layers[-1] else None)
        return self.out(self.norm(x[:, 0])).chunk(2, dim=-1)


class Act(nn.Module):
    pixel_scale: Tensor
    pixel_offset: Tensor

    def __init__(self, architecture: Architecture, cameras: int, size: tuple[int, int]) -> None:
        super().__init__()
        width, self.latent_size = architecture.width, architecture.latent_size
        backbone = ResNet18 if architecture.has_resnet else Keypoints
        self.backbone = backbone(width, size)
        # A small backbone cannot tell the cameras apart by what they show, so it is told.
        self.camera_tags = nn.Parameter(torch.randn(cameras, 1, width) / 2)
        if backbone is ResNet18:
            self.register_parameter("camera_tags", None)
        self.latent_encoder = LatentEncoder(architecture)
        self.latent, self.state = nn.Linear(self.latent_size, width), _FullLinear(POSE_SIZE, width)
        self.input_places = nn.Parameter(torch.randn(2, width))
        self.action_places = nn.Parameter(torch.randn(architecture.chunk, width))
        self.encoder = nn.ModuleList(
            EncoderLayer(architecture) for _ in range(architecture.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            DecoderLayer(architecture) for _ in range(architecture.decoder_layers)
        )
        self.encoder_norm, self.decoder_norm = _closing_norm(architecture), nn.LayerNorm(width)
        self.head = _FullLinear(width, POSE_SIZE)
        self.starts_from_places = architecture.norm_first
        for weight in [*self.encoder.parameters(), *self.decoder.parameters()]:
            if weight.dim() > 1:
                nn.init.xavier_uniform_(weight)
        mean, std = torch.tensor(_IMAGENET_MEAN), torch.tensor(_IMAGENET_STD)
        self.register_buffer("pixel_scale", 1 / (255 * std), persistent=False)
        self.register_buffer("pixel_offset", -mean / std, persistent=False)

    def forward(
        self,
        images: Tensor,
        state: Tensor,
        latent: Tensor | None = None,
        dropout: Dropout = NO_DROPOUT,
        real: Tensor | None = None,
    ) -> Tensor:
        """(B, chunk, 8) actions for (B, cameras, H, W, 3) uint8 images and (B, 8) states.

        With `real`, only the steps that it marks are computed in full.
        """
        batch, cameras = images.shape[:2]
        if latent is None:
            latent = state.new_zeros(batch, self.latent_size)
        seen = self.backbone(self._pixels(images)).unflatten(0, (batch, cameras))
        image_places = self.backbone.get_buffer("places")
        if self.camera_tags is not None:
            seen = seen + self.camera_tags
        inputs = torch.stack([self.latent(latent), self.state(state)], dim=1)
        memory = torch.cat([inputs, seen.flatten(1, 2)], dim=1)
        places = torch.cat([self.input_places, image_places.repeat(cameras, 1)])
        for layer in self.encoder:
            memory = layer(memory, places, dropout)
        memory = self.encoder_norm(memory)
        keys = memory + places

        # Every sample's decoder starts alike, so one row serves until they first differ.
        x = self.action_places[None]
        if not self.starts_from_places:
            x = torch.zeros_like(x)
        for layer in self.decoder:
            needed = real if layer is self.decoder[-1] else None  # the next layer reads all
            x = layer(x, self.action_places, keys, memory, dropout, needed)
        return self.head(self.decoder_norm(x))

    def _pixels(self, images: Tensor) -> Tensor:
        # Whole rows at a time: arithmetic along an axis of three values does not vectorise.
        rows, columns = images.flatten(0, 1).flatten(2).float(), images.shape[3]
        rows = rows.mul_(self.pixel_scale.repeat(columns)).add_(self.pixel_offset.repeat(columns))
        return rows.unflatten(2, (columns, 3)).permute(0, 3, 1, 2)


def _closing_norm(architecture: Architecture) -> nn.Module:
    return nn.LayerNorm(architecture.width) if architecture.norm_first else nn.Identity()


def masked_l1(predicted: Tensor, actions: Tensor, real: Tensor, real_steps: float) -> Tensor:
    """The mean error over the steps that are no padding; the whole batch has `real_steps`."""
    errors = torch.where(real[..., None], predicted - actions, 0).abs()
    return errors.sum() / (real_steps * POSE_SIZE)


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """From the unit Gaussian, summed over the samples."""
    return (mean.square() + log_variance.expm1() - log_variance).sum() / 2
