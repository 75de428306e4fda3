"""What an export keeps of a robot's profile: all that a policy trained on it must know."""

from collections.abc import Iterable, Mapping

from geoentropy_ros.episodes.config import Config
from geoentropy_ros.episodes.profile import Profile, Scene

_NO_ROBOT = ("generic", "inferred")  # profiles that name topics, and no arm


class Robot(Config):
    name: str
    frame: str
    scene: Scene | None = None

    @classmethod
    def of(
        cls,
        profile: Profile | None,
        names: Mapping[str, str],
        sizes: Mapping[str, tuple[int, int]],
    ) -> "Robot | None":
        """`names` are those of the cameras that are written, and `sizes` go by the new names."""
        if not profile:
            return None
        is_bare = not profile.scene and profile.frame == Profile.model_fields["frame"].default
        if profile.name in _NO_ROBOT and is_bare:
            return None
        if scene := profile.scene:
            views = {
                new: scene.cameras[old].model_copy(update={"size": sizes[new]})
                for old, new in names.items()
                if old in scene.cameras
            }
            scene = scene.model_copy(update={"cameras": views})
        return cls(name=profile.name, frame=profile.frame, scene=scene)

    def profile(self, cameras: Iterable[str] = ()) -> Profile:
        """This robot, on the standard topics."""
        from geoentropy_ros.episodes.encoding import standard_profile

        return standard_profile(cameras).model_copy(update=dict(self))
