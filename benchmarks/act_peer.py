"""LeRobot's side of the ACT benchmarks. It runs in LeRobot's own Python, started by act_pair.py.

Each line on standard input is a JSON list of a method of `Peer` and its arguments.
"""

import json
import os
import sys
import time

import numpy as np
import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.act.processor_act import make_act_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from safetensors.torch import load_file

STATE, ACTION = "observation.state", "action"
# Parts of our names, and LeRobot's for them, in the order of replacing.
RENAMES = {
    "backbone.project": "encoder_img_feat_input_proj",
    "latent_encoder.summary": "vae_encoder_cls_embed.weight",
    "latent_encoder.state": "vae_encoder_robot_state_input_proj",
    "latent_encoder.action": "vae_encoder_action_input_proj",
    "latent_encoder.out": "vae_encoder_latent_output_proj",
    "^encoder.": "encoder.layers.",
    "latent_encoder": "vae_encoder",
    "^latent": "encoder_latent_input_proj",
    "^state": "encoder_robot_state_input_proj",
    "input_places": "encoder_1d_feature_pos_embed.weight",
    "action_places": "decoder_pos_embed.weight",
    "^head": "action_head",
    "decoder.0.own.feed_norm": "decoder.layers.0.norm3",
    "decoder.0.attention_norm": "decoder.layers.0.norm2",
    "decoder.0.attention": "decoder.layers.0.multihead_attn",
    "decoder.0.own": "decoder.layers.0",
    "decoder_norm": "decoder.norm",
    "attention_norm": "norm1",
    "feed_norm": "norm2",
    "attention": "self_attn",
    ".out.": ".out_proj.",
    "widen": "linear1",
    "narrow": "linear2",
}


def their_weights(ours: dict) -> dict:
    theirs = {}
    for name, value in ours.items():
        name = f"^{name}"
        for old, new in RENAMES.items():
            name = name.replace(old, new)
        theirs[name.lstrip("^")] = value
    for name in [name for name in theirs if ".query." in name]:
        parts = [theirs.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        theirs[name.replace("query.", "in_proj_")] = torch.cat(parts)
    theirs["encoder_img_feat_input_proj.weight"].unsqueeze_(2).unsqueeze_(3)
    return theirs


class Peer:
    def load(self, weights: str, spec: dict) -> None:
        self.cameras = {f"observation.images.{name}": name for name in spec["cameras"]}
        image = PolicyFeature(FeatureType.VISUAL, (3, *spec["image_size"]))
        self.config = ACTConfig(
            input_features={STATE: PolicyFeature(FeatureType.STATE, (8,))}
            | dict.fromkeys(self.cameras, image),
            output_features={ACTION: PolicyFeature(FeatureType.ACTION, (8,))},
            pretrained_backbone_weights=None,
            device="cpu",
        )
        self.policy = ACTPolicy(self.config)
        model = self.policy.model
        fixed = {"vae_encoder_pos_enc": model.vae_encoder_pos_enc}
        model.load_state_dict(their_weights(load_file(weights)) | fixed)
        ours = {key: torch.tensor(value) for key, value in spec["statistics"].items()}
        imagenet = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
        statistics = {
            STATE: {"mean": ours["state_mean"], "std": ours["state_std"]},
            ACTION: {"mean": ours["action_mean"], "std": ours["action_std"]},
        } | {key: {"mean": imagenet[0], "std": imagenet[1]} for key in self.cameras}
        self.before, self.after = make_act_pre_post_processors(self.config, statistics)

    def observe(self, file: str) -> None:
        self.observation = dict(np.load(file))

    @torch.inference_mode()
    def predict(self) -> list:
        given = {key: self.observation[name] for key, name in self.cameras.items()}
        given[STATE] = self.observation["state"]
        batch = self.before(prepare_observation_for_inference(given, torch.device("cpu")))
        outputs = self.policy.predict_action_chunk(batch)
        self.after(outputs)
        return outputs[0].tolist()

    def open(self, root: str, rate_hz: float, batch: int) -> None:
        offsets = {ACTION: [step / rate_hz for step in self.config.action_delta_indices]}
        data = LeRobotDataset("local/bench", root, delta_timestamps=offsets, return_uint8=True)
        sampler = torch.utils.data.RandomSampler(data, True, 10_000)
        self.batches = iter(torch.utils.data.DataLoader(data, batch, sampler=sampler))
        self.settings = self.config.get_optimizer_preset()
        self.optimiser = self.settings.build(self.policy.get_optim_params())

    def learn(self, bf16: bool) -> float:
        """One step, as lerobot-train takes it; `bf16` is its --accelerator.mixed_precision."""
        batch = next(self.batches)
        batch |= {key: batch[key].float() / 255 for key in self.cameras}
        batch = self.before(batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            loss, _ = self.policy.train()(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.settings.grad_clip_norm)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.item()


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever LeRobot prints is no reply
    peer = Peer()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        wall, cpu = time.perf_counter(), time.process_time()
        result = getattr(peer, method)(*arguments)
        seconds = time.perf_counter() - wall, time.process_time() - cpu
        print(json.dumps([result, seconds]), file=replies, flush=True)


if __name__ == "__main__":
    main()
