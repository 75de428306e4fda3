"""Where the files shipped with the package are."""

from pathlib import Path

from geoentropy_ros.errors import UserError


def config_dir() -> Path:
    """Return the shipped `config/` folder, in a source tree, a colcon install or a pip install."""
    package = Path(__file__).resolve().parent
    if (package.parent / "package.xml").is_file():
        return package.parent / "config"
    for prefix in package.parents:
        if (installed := prefix / "share" / "geoentropy_ros" / "config").is_dir():
            return installed
    raise UserError(
        f"The installation in {package} has no share/geoentropy_ros/config folder above it. "
        "Install geoentropy_ros again."
    )
