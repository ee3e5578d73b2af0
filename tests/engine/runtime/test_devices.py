"""A GPU that cannot be used is explained."""

import pytest
import warp as wp
from piavatar.engine.errors import MachineError
from piavatar.engine.runtime.devices import describe_cuda
from piavatar.engine.shot import Shot
from piavatar.engine.simulation.baking import Baking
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
