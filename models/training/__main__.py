"""Train the spectrum model for a slice of time. Run it again, alone or under torchrun, to go on.

The first run makes the data set. Each leaves a checkpoint, and the last the networks' weights.
"""

import argparse
import os
import time
from pathlib import Path

import torch
from torch import distributed

from ..dataset.making import TREES, make_data_set
from .export import export, load_into
from .schedule import Schedule
from .trainer import Trainer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for checkpoints and weights")
    parser.add_argument("--data", type=Path, help="the data set; by default, `data` in that folder")
    parser.add_argument("--start", type=Path, help="a folder of weights to begin from")
    parser.add_argument("--trees", type=int, default=TREES)
    parser.add_argument("--minutes", type=float, default=9.0)
    for name, default in vars(Schedule()).items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    deadline = time.monotonic() + 60 * options.minutes
    data, local_rank = options.data or options.folder / "data", int(os.getenv("LOCAL_RANK", "0"))
    options.folder.mkdir(parents=True, exist_ok=True)

    if torch.cuda.is_available():
        torch.cuda.set_device(local_rank)
    if distributed.is_torchelastic_launched():
        distributed.init_process_group()
    if local_rank == 0:
        make_data_set(data, options.trees)
    if distributed.is_initialized():
        distributed.barrier()
    trainer = Trainer(options.folder, Schedule(options.steps, options.batch, options.smoothness))
    if options.start and not trainer.step:
        load_into(trainer.model, options.start)
    while trainer.step < options.steps and trainer.run_stage(data, deadline):
        pass
    if trainer.rank == 0:
        trainer.validate(data)
        if trainer.step >= options.steps:
            export(trainer.model, options.folder / "weights")
        print(f"{trainer.step} of {options.steps} steps are done")
    if distributed.is_initialized():
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
