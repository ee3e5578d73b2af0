"""Tree wind: from points to branches, a voxel spectrum and dragging. It needs no Warp."""
