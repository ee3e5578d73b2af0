"""Every kernel compiles for CUDA. With a GPU, the other tests run on it, by Warp's default."""

import importlib
import pkgutil

import pytest
import warp as wp
from piavatar import engine
from piavatar.engine.devices import OLDEST_GPU

MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.walk_packages(engine.__path__, "piavatar.engine.")
]
WITH_KERNELS = [
    module
    for module in MODULES
    if any(isinstance(value, wp.Kernel) for value in vars(module).values())
]


def test_the_search_finds_the_solver():
    assert "piavatar.engine.mpm.flesh" in [module.__name__ for module in WITH_KERNELS]


@pytest.mark.parametrize("module", WITH_KERNELS, ids=lambda module: module.__name__)
def test_compiles_for_cuda(module, tmp_path):
    wp.init()
    if not wp.get_cuda_supported_archs():
        pytest.skip("this platform's Warp has no CUDA compiler")
    (built,) = wp.compile_aot_module(module, arch=OLDEST_GPU, module_dir=tmp_path, use_ptx=True)
    kernels = [value for value in vars(module).values() if isinstance(value, wp.Kernel)]
    assert all(kernel.key in built.read_text() for kernel in kernels)
