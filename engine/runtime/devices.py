"""Find the GPU, and say in plain words why one cannot be used."""

import subprocess
from contextlib import suppress
from dataclasses import dataclass

import warp as wp

from ..errors import GO_ON, MachineError

OLDEST_DRIVER = (13, 0)  # as a CUDA version
OLDEST_GPU = 75  # Turing
NO_GPU = "No NVIDIA card with a driver was found"


@dataclass
class Card:
    name: str
    driver: str
    device: str  # Warp's name for it


def describe_cuda(driver: tuple[int, int] | None, gpus: dict[str, int]) -> str:
    """Why it cannot be used, or nothing. `gpus` has each one's architecture, by name."""
    if driver and driver < OLDEST_DRIVER:
        return "The NVIDIA driver is too old: version 580 or later is needed"
    if not gpus:
        return NO_GPU
    name = max(gpus, key=lambda name: gpus[name])
    if gpus[name] < OLDEST_GPU:
        return f"The {name} is too old: a GTX 16 or RTX 20 series card, or later, is needed"
    return ""


def cuda_problem() -> str:
    gpus = {gpu.name: gpu.arch for gpu in wp.get_cuda_devices()}
    return describe_cuda(wp.get_cuda_driver_version(), gpus)


def choose_device(wanted: str | None) -> wp.Device:
    """None takes the newest GPU if it can be used, and else the CPU."""
    if wanted != "cpu" and (problem := cuda_problem()):
        if wanted:
            raise MachineError(f"{problem}. {GO_ON}")
        wanted = "cpu"
    if wanted in (None, "cuda"):
        return max(wp.get_cuda_devices(), key=lambda gpu: gpu.arch)
    return wp.get_device(wanted)


def driver_version() -> str:
    """Warp knows only its version of CUDA, which many drivers share."""
    release = ""
    with suppress(OSError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader", "--id=0"]
        release = subprocess.check_output(query, text=True, errors="replace", timeout=10).strip()
    return "{} (CUDA {}.{})".format(release or "unknown", *wp.get_cuda_driver_version())


def find_card(wanted: str | None) -> Card | None:
    gpu = choose_device(wanted)
    return Card(gpu.name, driver_version(), gpu.alias) if gpu.is_cuda else None
