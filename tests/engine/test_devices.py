"""A GPU that cannot be used is explained, and the CPU takes over."""

import pytest
import warp as wp
from piavatar.engine.bake import Baking
from piavatar.engine.devices import describe_cuda, falling_back
from piavatar.engine.errors import MachineError
from piavatar.engine.shot import Shot
from scenes import ball


@pytest.mark.parametrize(
    ("driver", "gpus", "words"),
    [
        (None, {}, "No NVIDIA card"),
        ((12, 4), {}, "The NVIDIA driver is too old"),
        ((13, 0), {"GTX 1080": 61}, "The GTX 1080 is too old"),
        ((13, 1), {"GTX 1080": 61, "RTX 3060": 86}, ""),
    ],
)
def test_what_is_wrong_with_cuda_is_put_in_words(driver, gpus, words):
    problem = describe_cuda(driver, gpus)
    assert problem.startswith(words) and bool(problem) == bool(words)


@pytest.mark.skipif(wp.is_cuda_available(), reason="this machine has a GPU")
def test_asking_for_a_missing_gpu_says_how_to_go_on():
    with pytest.raises(MachineError, match=r"NVIDIA.*Set the device to CPU"):
        Baking(Shot([ball((0, 0, 0))], 2, device="cuda"))


def overfilling(device):
    """Warp's own refusal of an allocation."""
    wp.empty((2**30, 2**20 if device == "small" else 0), dtype=float, device="cpu")
    yield {"ran on": device}


def test_out_of_memory_falls_back_to_the_cpu_only_if_the_gpu_was_not_asked_for():
    told, ran = falling_back(overfilling, "small", may_fall_back=True)
    assert told["warning"] == "The GPU ran out of memory, so the CPU was used"
    assert ran == {"ran on": "cpu"}
    with pytest.raises(MachineError, match=r"ran out of memory\. Set the device to CPU"):
        list(falling_back(overfilling, "small", may_fall_back=False))
