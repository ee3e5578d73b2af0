"""Runs in a worker: the CPU stands in for a GPU, which fails or lags as $STAND_IN says."""

import json
import os
import signal
import time
from types import SimpleNamespace

import numpy as np
import warp as wp
from piavatar.engine.runtime.devices import Card
from piavatar.engine.simulation import device_choice, gpu_trial
from piavatar.engine.simulation.baking import Baking

PLAN = json.loads(os.environ["STAND_IN"])
step, clock = Baking.step, []  # the seconds that it pretends have passed


class StandIn(str):
    """Warp takes it for the CPU."""


def hang(baking):
    time.sleep(600)


def crash(baking=None):
    os.kill(os.getpid(), signal.SIGSEGV)


def fail_to_build(baking):
    raise Exception("CUDA kernel build failed with error code 6")  # as Warp does


def overfill(baking):
    wp.empty((2**30, 2**20), dtype=float, device="cpu")


def lose_gravity(baking):
    baking.solver.shot.gravity = (0.0, 0.0, 0.0)


def lose_numbers(baking):
    baking.solver.shot.gravity = (0.0, 0.0, np.nan)


def faulty_step(baking):
    shot = baking.solver.shot
    is_gpu, stage = isinstance(shot.device, StandIn), "trial" if len(shot.bodies) == 4 else "bake"
    if is_gpu and stage in PLAN and baking.solver.frame == 1:
        globals()[PLAN[stage]](baking)
    if stage == "trial" and PLAN.get("slower") == ("GPU" if is_gpu else "CPU"):
        clock.append(1000.0)
    return step(baking)


def find_card(wanted):
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "-1":
        return None
    if "driver" in PLAN:
        crash()
    return Card("Stand-in", "580", StandIn("cpu"))


Baking.step, device_choice.find_card = faulty_step, find_card
device_choice.PATIENCE = PLAN.get("patience", device_choice.PATIENCE)
gpu_trial.time = SimpleNamespace(perf_counter=lambda: time.perf_counter() + sum(clock))
gpu_trial.SPACINGS = (0.03, 0.02)
