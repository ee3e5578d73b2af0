"""Decode a picture with Blender's own libraries, which saves 7 MB of the zip."""

import bpy
import numpy as np

from ...engine.shot import Array


def decode_picture(data: bytes) -> Array:
    """(height, width, 4) bytes of RGBA, from the top row, exactly as they are stored."""
    image = bpy.data.images.new("Picture", 1, 1, alpha=True, is_data=True)
    try:
        image.pack(data=data, data_len=len(data))
        image.source, image.alpha_mode = "FILE", "CHANNEL_PACKED"
        width, height = image.size
        if not width or image.channels != 4:
            raise ValueError("Blender cannot decode it")
        pixels = np.empty((height, width, 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(image)
    pixels *= 255
    return np.rint(pixels, out=pixels)[::-1].astype(np.uint8)
