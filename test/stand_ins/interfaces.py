"""The vendors' message packages, built from definitions/ where ROS does not have them.

The folders hold no package.xml, so `colcon build` and `rosdep` pass them by.
"""

import ctypes
import fcntl
import hashlib
import importlib
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from ament_index_python.packages import get_packages_with_prefixes

_DEFINITIONS = Path(__file__).with_name("definitions")
_CACHE = Path(os.environ.get("GEOENTROPY_HOME", Path(__file__).parents[2] / ".run"), "interfaces")
_DEPENDENCIES = ("geometry_msgs", "sensor_msgs", "std_msgs")

_PACKAGE_XML = """<package format="3">
  <name>{name}</name><version>0.0.0</version><description>For tests</description>
  <maintainer email="maintainers@geoentropy.invalid">geoentropy_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
_CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators {dependencies})
  find_package(${{package}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES {dependencies})
ament_package()
"""


@cache
def interface_package(name, kind="msg"):
    """The module `name.msg` or `name.action`. Processes that start later find it too."""
    if name not in get_packages_with_prefixes():
        _activate(_built(name))
    return importlib.import_module(f"{name}.{kind}")


def _built(name):
    """The install prefix of a package, which is built once per definition and environment."""
    files = sorted((_DEFINITIONS / name).glob("*/*"))
    texts = "".join(path.name + path.read_text() for path in files)
    key = hashlib.sha256(f"{texts}{sys.prefix}{sys.version}".encode()).hexdigest()[:12]
    home = _CACHE / f"{name}-{key}"
    home.mkdir(parents=True, exist_ok=True)
    (_CACHE / "COLCON_IGNORE").touch()
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "finished").exists():
            source = shutil.copytree(_DEFINITIONS / name, home / "source", dirs_exist_ok=True)
            fields = {
                "name": name,
                "files": " ".join(f"{path.parent.name}/{path.name}" for path in files),
                "dependencies": " ".join(package for package in _DEPENDENCIES if package in texts),
            }
            (source / "package.xml").write_text(_PACKAGE_XML.format(**fields))
            (source / "CMakeLists.txt").write_text(_CMAKE_LISTS.format(**fields))
            python = f"-DPython3_EXECUTABLE={sys.executable}"
            command = ["colcon", "build", "--paths", "source", "--cmake-args", python]
            subprocess.run(command, cwd=home, check=True, stdout=sys.__stderr__)
            shutil.rmtree(home / "build")
            (home / "finished").touch()
    return home / "install" / name


def _activate(prefix):
    (python,) = prefix.glob("**/*-packages")
    sys.path.insert(0, str(python))
    for variable, path in (
        ("AMENT_PREFIX_PATH", prefix),
        ("LD_LIBRARY_PATH", prefix / "lib"),
        ("PYTHONPATH", python),
    ):
        os.environ[variable] = os.pathsep.join(filter(None, [str(path), os.environ.get(variable)]))
    # This process has read its library path already. Each library needs only those before it.
    for part in ("generator_c", "typesupport_*cpp", "typesupport_*c", "generator_py"):
        for library in prefix.glob(f"lib/*__rosidl_{part}.so"):
            ctypes.CDLL(str(library))
