"""The processes that train together under torchrun. Without it, a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import torch
from torch import Tensor, distributed

from geoentropy_ros.errors import UserError

_WAIT = timedelta(days=2)  # the leader may be waiting for another run's pretraining


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1
    bf16: bool = False  # whether this process multiplies in it; weights stay in float32

    @property
    def leads(self) -> bool:
        """Only the leader reads and writes checkpoints, so machines need share no folder."""
        return self.rank == 0

    @property
    def share(self) -> slice:
        """This process's rows of a batch."""
        return slice(self.rank, None, self.size)

    def total(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values

    def copy_from_leader(self, values: Tensor) -> None:
        if self.size > 1:
            distributed.broadcast(values, 0)

    def leaders_text(self, text: str) -> str:
        own = torch.tensor(list(text.encode()), dtype=torch.uint8, device=self.device)
        length = torch.tensor(len(own), device=self.device)
        self.copy_from_leader(length)
        data = own if self.leads else own.new_empty(int(length))
        self.copy_from_leader(data)
        return data.cpu().numpy().tobytes().decode()


def cpu_has_bf16() -> bool:
    """Without the instructions, torch imitates bf16 and is slower than in float32."""
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text()


@contextmanager
def join_team(allow_bf16: bool) -> Iterator[Team]:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")  # TF32, on GPUs that have it
    team = Team(device, bf16=allow_bf16 and device.type == "cpu" and cpu_has_bf16())
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_WAIT)
        team = replace(team, rank=distributed.get_rank(), size=distributed.get_world_size())
    try:
        yield team
    except torch.cuda.OutOfMemoryError as error:
        raise UserError(
            "The GPU is out of memory. Lower --batch and --prior-batch, or --image-size."
        ) from error
    finally:
        if team.size > 1:
            distributed.destroy_process_group()
