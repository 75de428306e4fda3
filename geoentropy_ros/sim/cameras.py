"""Drawing what a simulation's cameras see, without a display."""

import os
import weakref
from typing import Any

import mujoco
import numpy as np

from geoentropy_ros.errors import UserError

CAMERAS = ("hand", "third_person")
MAX_IMAGE_SIZE = 640

_MAX_GEOMS = 200


class Cameras:
    """Square images of any size up to `max_size`. Use it from the thread that made it."""

    def __init__(self, model: mujoco.MjModel, max_size: int) -> None:
        self._model, self.max_size = model, max_size
        self._gl = _gl_context(max_size)
        self._gl.make_current()
        model.vis.global_.offwidth = model.vis.global_.offheight = max_size
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        weakref.finalize(self, _free, self._gl, self._context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._options = mujoco.MjvScene(model, _MAX_GEOMS), mujoco.MjvOption()
        self._view = mujoco.MjvCamera()
        self._view.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def render(self, data: mujoco.MjData, camera: str, size: int) -> np.ndarray:
        self._gl.make_current()
        self._view.fixedcamid = self._model.camera(camera).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._options, None, self._view, everything, self._scene
        )
        viewport, upside_down = mujoco.MjrRect(0, 0, size, size), np.empty((size, size, 3), "u1")
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(upside_down, None, viewport, self._context)
        return upside_down[::-1].copy()


def _free(gl: Any, context: mujoco.MjrContext) -> None:
    gl.make_current()  # or MuJoCo would free the buffers of whichever context is current
    context.free()
    gl.free()


def _gl_context(size: int) -> Any:
    """OSMesa, which needs neither a display nor a GPU, unless MUJOCO_GL names another backend."""
    if os.environ.get("MUJOCO_GL"):
        return mujoco.GLContext(size, size)
    try:
        from mujoco.osmesa import GLContext
    except (ImportError, AttributeError, OSError) as error:  # PyOpenGL fails in all three ways
        raise UserError(
            "The simulated cameras need the OSMesa library, which did not load. "
            "Install it with: sudo apt install libosmesa6"
        ) from error

    class Context(GLContext):  # type: ignore[misc]
        def __del__(self) -> None:
            """`_free` has done it. MuJoCo 3 would try again at exit, and print a traceback."""

    return Context(size, size)
