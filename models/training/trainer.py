"""The training loop: resumable at any step, on one process or under torchrun."""

import os
import shutil
import time
from contextlib import nullcontext
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from .batches import Batches
from .model import Losses, Model
from .muon import Muon
from .schedule import Schedule

MATRIX_RATE, OTHER_RATE = 3e-3, 3e-3
LOSS_WEIGHTS = {"amplitude": 2.0, "gain": 0.5, "lean": 0.7, "diffusion": 1.0}
REPORT_EVERY = 50  # steps
CHECKPOINT, FIRST_STAGE = "checkpoint.pt", "first_stage.pt"


def installed_spconv() -> Any:
    names = [name for name in ("spconv", "spconv_triton") if find_spec(name)]
    return import_module(f"{names[0]}.pytorch") if names else None


def make_optimisers(model: Model) -> list[torch.optim.Optimizer]:
    """Muon for the U-Nets' matrices, which it trains in fewer steps, and AdamW for the rest."""
    matrices, others = [], []
    for network, module in model.named_children():
        groups: tuple[list[Tensor], list[Tensor]] = ([], [])
        for name, parameter in module.named_parameters():
            is_matrix = name.startswith("unet") and parameter.ndim == 2 and "film" not in name
            groups[not is_matrix].append(parameter)
        matrices.append({"params": groups[0], "network": network, "full": MATRIX_RATE})
        others.append({"params": groups[1], "network": network, "full": OTHER_RATE})
    return [
        Muon(matrices, {}),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


class Trainer:
    def __init__(self, folder: Path, schedule: Schedule) -> None:
        """Goes on from the folder's checkpoint, if it has one."""
        self.folder, self.schedule, self.step = folder, schedule, 0
        self.rank, self.processes = (
            (distributed.get_rank(), distributed.get_world_size())
            if distributed.is_initialized()
            else (0, 1)
        )
        self.on_gpu = torch.cuda.is_available()
        self.device = torch.device("cuda" if self.on_gpu else "cpu")
        torch.manual_seed(0)
        self.model = Model(installed_spconv() if self.on_gpu else None).to(self.device)
        self.optimisers = make_optimisers(self.model)
        if (folder / CHECKPOINT).exists():
            saved = torch.load(folder / CHECKPOINT, self.device)
            self.step = saved["step"]
            self.model.load_state_dict(saved["states"][0])
            for optimiser, state in zip(self.optimisers, saved["states"][1:], strict=True):
                optimiser.load_state_dict(state)

    def save(self) -> None:
        if self.rank == 0:
            states = [self.model.state_dict(), *(each.state_dict() for each in self.optimisers)]
            torch.save({"step": self.step, "states": states}, self.folder / "saving.pt")
            (self.folder / "saving.pt").replace(self.folder / CHECKPOINT)
            if self.step == self.schedule.first_stage:
                shutil.copy(self.folder / CHECKPOINT, self.folder / FIRST_STAGE)

    def learn(self, wrapped: nn.Module, batches: Any, smoothly: bool) -> Tensor:
        """One step. Returns its mean losses."""
        count, total = self.schedule.batch, torch.zeros(len(Losses._fields), device=self.device)
        weights = torch.tensor([*LOSS_WEIGHTS.values(), self.schedule.smoothness]).to(total)
        for number in range(count):
            is_held_back = isinstance(wrapped, DistributedDataParallel) and number < count - 1
            with wrapped.no_sync() if is_held_back else nullcontext():  # type: ignore[operator]
                losses = torch.stack(wrapped(next(batches), smoothly)) / count
                (weights @ losses).backward()
            total += losses.detach()
        nn.utils.clip_grad_norm_(self.model.parameters(), 2.0, error_if_nonfinite=True)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["full"] * self.schedule.pace(group["network"], self.step)
            optimiser.step()
            optimiser.zero_grad()
        self.step += 1
        return total

    def is_past(self, deadline: float) -> bool:
        """All processes agree, or one would wait for the rest for ever."""
        is_late = torch.tensor(float(time.monotonic() > deadline), device=self.device)
        if self.processes > 1:
            distributed.all_reduce(is_late)
        return bool(is_late)

    def run_stage(self, data: Path, deadline: float) -> bool:
        """Train to the end of the current stage, or to the deadline. Says whether time is left."""
        smoothly = self.step >= self.schedule.first_stage
        last = self.schedule.steps if smoothly else self.schedule.first_stage
        self.model.encoder.requires_grad_(not smoothly)
        wrapped = DistributedDataParallel(self.model) if self.processes > 1 else self.model
        stride = self.schedule.batch * self.processes
        loader = torch.utils.data.DataLoader(
            Batches(data / "training"),
            batch_size=None,
            sampler=range(self.step * stride + self.rank, last * stride, self.processes),
            collate_fn=lambda batch: batch,
            num_workers=self.on_gpu * (os.cpu_count() or 1) // max(torch.cuda.device_count(), 1),
        )
        batches, recent, is_late = iter(loader), [], False
        while self.step < last and not is_late:
            recent.append(self.learn(wrapped, batches, smoothly))
            is_late = self.is_past(deadline)
            if self.step % REPORT_EVERY == 0 or self.step == last or is_late:
                self.report(f"step {self.step}", recent)
                self.save()
                recent.clear()
        return not is_late

    @torch.no_grad()
    def validate(self, data: Path) -> None:
        batches = Batches(data / "validation")
        numbers = range(len(batches.paths))
        self.report("held out", [torch.stack(self.model(batches[n], True)) for n in numbers])

    def report(self, label: str, losses: list[Tensor]) -> None:
        if self.rank == 0:
            means = zip(Losses._fields, torch.stack(losses).mean(dim=0).tolist(), strict=True)
            print(label, *(f"{name} {mean:.4f}" for name, mean in means), sep=", ", flush=True)
