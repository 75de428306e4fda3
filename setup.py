"""For `pip install`, which gives everything but the nodes; colcon reads CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import setup

setup(
    version=ElementTree.parse("package.xml").findtext("version"),
    data_files=[
        (f"share/geoentropy_ros/{path.parent}", [str(path)])
        for path in sorted(Path("config").rglob("*"))
        if path.is_file()
    ],
)
