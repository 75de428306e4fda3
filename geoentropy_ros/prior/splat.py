"""The compiled loop that turns points into pixels.

A pixel is one word: a byte of depth above its three bytes of colour. So the nearer of two is the
smaller, and drawing a dot is a minimum that needs no separate depth buffer. A byte is enough,
because bodies are convex and only the points that face the camera are drawn.
"""

import numpy as np

from geoentropy_ros.errors import needs_extra

with needs_extra("prior"):
    from numba import njit

_NEAR_M = 0.01
_BACKGROUND = 0xFF000000
_BODY_REACH_M = 0.12  # no point of a solid body is farther from its origin
_LAYERS = 250  # of depth, for the solid bodies; what lies on the floor is behind them all


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def splat(
    geometry: np.ndarray,
    colours: np.ndarray,
    starts: np.ndarray,
    dots_m: np.ndarray,
    flat_bodies: int,
    poses: np.ndarray,
    focal_px: float,
    height: int,
    width: int,
) -> np.ndarray:
    """Draw bodies on a (height, width) uint32 canvas, whose bytes are R, G, B and depth.

    Args:
        geometry: (6, N) float32 positions and normals of all points, each in its body's frame.
        colours: (N,) uint32, with no depth.
        starts: where each body's points start, and the last one's end.
        dots_m: the side of each body's dots.
        flat_bodies: this many come first, and lie on the floor, each above the one before.
        poses: (bodies, 4, 4) float32, in the camera's optical frame.
    """
    canvas = np.full(height * width, _BACKGROUND, np.uint32)
    nearest = np.float32(poses[flat_bodies:, 2, 3].min() - _BODY_REACH_M)
    layers_per_m = np.float32(_LAYERS / (poses[flat_bodies:, 2, 3].max() + _BODY_REACH_M - nearest))
    focal, one, zero = np.float32(focal_px), np.float32(1), np.float32(0)
    columns, rows = np.float32(width), np.float32(height)
    middle_u, middle_v = np.float32(width / 2 + 0.5), np.float32(height / 2 + 0.5)
    boxes = np.empty((5, len(colours)), np.int32)

    for body in range(len(poses)):
        first, end = starts[body], starts[body + 1]
        xs, ys, zs = geometry[0, first:end], geometry[1, first:end], geometry[2, first:end]
        nxs, nys, nzs = geometry[3, first:end], geometry[4, first:end], geometry[5, first:end]
        lefts, rights, tops, bottoms, words = boxes[0], boxes[1], boxes[2], boxes[3], boxes[4]
        tints = colours[first:end]
        xx, xy, xz, x0 = poses[body, 0]
        yx, yy, yz, y0 = poses[body, 1]
        zx, zy, zz, z0 = poses[body, 2]
        eye_x = -(xx * x0 + yx * y0 + zx * z0)
        eye_y = -(xy * x0 + yy * y0 + zy * z0)
        eye_z = -(xz * x0 + yz * y0 + zz * z0)
        half_dot = np.float32(dots_m[body] / 2)
        flat = body < flat_bodies

        # Free of branches, so that it is compiled to vector instructions.
        for i in range(end - first):
            x, y, z = xs[i], ys[i], zs[i]
            depth = zx * x + zy * y + zz * z + z0
            towards = nxs[i] * (eye_x - x) + nys[i] * (eye_y - y) + nzs[i] * (eye_z - z)
            scale = focal / max(depth, np.float32(_NEAR_M))
            half = max(half_dot * scale, one / np.float32(2))
            u = (xx * x + xy * y + xz * z + x0) * scale + middle_u
            v = (yx * x + yy * y + yz * z + y0) * scale + middle_v
            shown = (towards > zero) & (depth > np.float32(_NEAR_M))
            lefts[i] = np.int32(min(max(u - half, zero), columns))
            rights[i] = np.int32(min(max(u + half, zero), columns if shown else zero))
            tops[i] = np.int32(min(max(v - half, zero), rows))
            bottoms[i] = np.int32(min(max(v + half, zero), rows))
            layer = np.int32(254 - body) if flat else np.int32((depth - nearest) * layers_per_m)
            words[i] = layer << 24 | tints[i]

        for i in range(end - first):
            if rights[i] > lefts[i]:
                word = np.uint32(words[i])
                for row in range(tops[i], bottoms[i]):
                    # Unsigned indices spare the check for negative ones.
                    for at in range(
                        np.uint64(row * width + lefts[i]), np.uint64(row * width + rights[i])
                    ):
                        canvas[at] = min(canvas[at], word)
    return canvas.reshape(height, width)
