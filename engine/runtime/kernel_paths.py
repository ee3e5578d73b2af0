"""Let Warp build for a GPU under a folder such as C:\\Users\\José."""

import os

import warp as wp
from warp._src import build


def use_ascii_paths() -> None:
    """On Windows, NVRTC and Warp's own `fopen` take a path's UTF-8 for another encoding.

    Warp's headers and its cache are both in Blender's folder of extensions, so the way from one to
    the other leaves out the user's name. This changes the working folder.
    """
    wp.init()
    cache, headers = (
        path.replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\")
        for path in (wp.config.kernel_cache_dir, build.warp_home)
    )
    if not (cache + headers).isascii():
        os.chdir(cache)
        wp.config.kernel_cache_dir = os.curdir
        if not headers.isascii() and os.path.splitdrive(headers)[0] == os.path.splitdrive(cache)[0]:
            build.warp_home = os.path.relpath(headers)
