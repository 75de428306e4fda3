"""The networks that can be trained, each with the recipe that suits it."""

from dataclasses import dataclass, replace

from pydantic import Field, PositiveFloat, PositiveInt

from geoentropy_ros.episodes.config import Config, parse_config, suggest
from geoentropy_ros.errors import UserError
from geoentropy_ros.policy.spec import Architecture


class Recipe(Config):
    steps: PositiveInt
    batch: PositiveInt  # over all processes
    seed: int = Field(default=0, ge=0, lt=1 << 63)
    learning_rate: PositiveFloat
    anneal: bool  # warm up, then fall to zero; else the rate is constant
    weight_decay: float = 1e-4
    max_gradient_norm: float
    kl_weight: float = 10.0
    dropout: float = 0.0
    shift_px: int = 0  # images are moved at random by up to this
    blind_share: float = 0.0  # of the samples, in which one of several cameras shows nothing
    state_noise: float = 0.0  # in standard deviations
    rest_at_end: bool = False  # past an episode's end, learn its last action instead of nothing


@dataclass(frozen=True)
class Preset:
    architecture: Architecture
    recipe: Recipe
    image_size: tuple[int, int]  # height, width
    keeps_image_shape: bool  # if so, images are only reduced until they fit `image_size`
    max_rate_hz: float
    prior_recipe: Recipe
    prior_episodes: int = 600

    def pretraining(self) -> "Preset":
        return replace(self, recipe=self.prior_recipe)

    def size_for(self, recorded: tuple[int, int]) -> tuple[int, int]:
        if not self.keeps_image_shape:
            return self.image_size
        scale = min(1, self.image_size[0] / recorded[0], self.image_size[1] / recorded[1])
        return round(recorded[0] * scale), round(recorded[1] * scale)

    def with_changes(self, **given: object) -> "Preset":
        """The preset with those values of its recipe that are not None, `prior_` ones too."""
        changes = {key: value for key, value in given.items() if value is not None}
        prior = {
            key: changes.pop(f"prior_{key}")
            for key in ("steps", "batch")
            if f"prior_{key}" in changes
        }
        return replace(
            self,
            recipe=parse_config(Recipe, dict(self.recipe) | changes, "options"),
            prior_recipe=parse_config(Recipe, dict(self.prior_recipe) | prior, "options"),
        )


_PAPER = Recipe(
    steps=100_000, batch=8, learning_rate=1e-5, anneal=False, max_gradient_norm=10.0, dropout=0.1
)
_SMALL = Recipe(
    steps=2000,
    batch=32,
    learning_rate=2e-3,
    anneal=True,
    weight_decay=0.05,
    max_gradient_norm=1.0,
    shift_px=2,
    blind_share=0.3,
    state_noise=0.1,
    rest_at_end=True,
)
PRESETS = {
    "paper": Preset(
        Architecture(
            backbone="resnet18",
            width=512,
            feed_forward=3200,
            heads=8,
            latent_layers=4,
            encoder_layers=4,
            decoder_layers=1,
            latent_size=32,
            chunk=100,
            norm_first=False,
            relative_actions=False,
        ),
        _PAPER,
        image_size=(480, 640),
        keeps_image_shape=True,
        max_rate_hz=50.0,
        prior_recipe=_PAPER.model_copy(update={"steps": 144_000}),
    ),
    "small": Preset(
        Architecture(
            backbone="keypoints",
            width=64,
            feed_forward=192,
            heads=4,
            latent_layers=1,
            encoder_layers=1,
            decoder_layers=1,
            latent_size=8,
            chunk=16,
            norm_first=True,
            relative_actions=True,
        ),
        _SMALL,
        image_size=(64, 64),
        keeps_image_shape=False,
        max_rate_hz=10.0,
        prior_recipe=_SMALL.model_copy(update={"steps": 1500}),
    ),
}


def find_preset(name: str) -> Preset:
    if not (preset := PRESETS.get(name.lower())):
        raise UserError(f"There is no preset '{name}'. {suggest(name, PRESETS)}")
    return preset
