"""The robot profile of a simulated arm."""

from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.profile import Box, CameraView, Profile, Scene
from geoentropy_ros.sim.simulation import CAMERAS, Simulation

_TASK_SPACE = Box(low=(0.3, -0.25, 0.0), high=(0.65, 0.25, 0.35))


def sim_profile(simulation: Simulation) -> Profile:
    """The generic topics, and the cameras' geometry for generated scenes to imitate."""
    views = {name: _view(simulation, name) for name in CAMERAS}
    scene = Scene(workspace=_TASK_SPACE, cameras=views)
    name = f"sim_{simulation.robot}"
    return standard_profile(CAMERAS).model_copy(update={"name": name, "scene": scene})


def _view(simulation: Simulation, name: str) -> CameraView:
    camera = simulation.model.camera(name)
    w, x, y, z = camera.quat.round(6).tolist()
    return CameraView(
        mount="hand" if camera.bodyid[0] else "fixed",
        position=camera.pos.round(6).tolist(),
        quaternion=(w, z, -y, -x),  # an optical frame is MuJoCo's, turned half a turn about x
        fov_deg=float(camera.fovy[0]),
        size=(simulation.image_size, simulation.image_size),
    )
