"""Every kernel builds for CUDA. With a GPU, the other tests run on it, by Warp's default."""

import importlib
import pkgutil

import pytest
import warp as wp
from piavatar import engine
from piavatar.engine.runtime.devices import OLDEST_GPU

NEWEST_GPU = 120  # the RTX 50 series
KERNELS = {
    value
    for found in pkgutil.walk_packages(engine.__path__, "piavatar.engine.")
    for value in vars(importlib.import_module(found.name)).values()
    if isinstance(value, wp.Kernel)
}
MODULES = {kernel.module.name: kernel.module for kernel in KERNELS}


def test_the_search_finds_the_solver():
    assert "piavatar.engine.flesh.mpm" in MODULES


@pytest.mark.parametrize("arch", [OLDEST_GPU, NEWEST_GPU])
@pytest.mark.parametrize("name", sorted(MODULES))
def test_builds_to_cubin(name, arch, tmp_path):
    """Which a driver older than Warp's CUDA takes. The way there leads through PTX."""
    wp.init()
    if not wp.get_cuda_supported_archs():
        pytest.skip("this platform's Warp has no CUDA compiler")
    (built,) = wp.compile_aot_module(MODULES[name], arch=arch, module_dir=tmp_path, use_ptx=False)
    binary = built.read_bytes()
    assert binary.startswith(b"\x7fELF")
    assert all(kernel.key.encode() in binary for kernel in KERNELS if kernel.module.name == name)
