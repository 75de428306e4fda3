import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from geoentropy_ros.resources import config_dir

ROOT = Path(__file__).parents[1]
LOCKS = sorted((ROOT / "requirements").glob("*.txt"))
PROJECT_LOCKS = [lock for lock in LOCKS if lock.stem != "installer"]
NOT_SOURCE = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log")


def pins(lock):
    return re.findall(r"^([\w.-]+)==(\S+)", lock.read_text(), re.MULTILINE)


def files_in(root, *folders):
    paths = (path for folder in folders for path in (root / folder).rglob("*"))
    return {str(path.relative_to(root)) for path in paths if path.is_file()}


def python(code, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True).strip()


@pytest.mark.parametrize("lock", LOCKS, ids=lambda lock: lock.stem)
def test_locks_hash_every_package_and_name_no_host(lock):
    entries = re.findall(r"^[^#\s].*(?:\n +.*)*", lock.read_text(), re.MULTILINE)
    assert entries
    assert all("==" in entry and "--hash=sha256:" in entry for entry in entries)
    assert "://" not in lock.read_text()


@pytest.mark.parametrize("lock", PROJECT_LOCKS, ids=lambda lock: lock.stem)
def test_locks_cover_pyproject(lock):
    toml = pytest.importorskip("tomllib" if sys.version_info >= (3, 11) else "tomli")
    settings = toml.loads((ROOT / "pyproject.toml").read_text())
    project = settings["project"]
    groups = {**project["optional-dependencies"], **settings["dependency-groups"]}
    pinned = [*pins(lock), *pins(ROOT / "requirements/torch.in")]
    for group in [project["dependencies"], *groups.values()]:
        for wanted in map(Requirement, group):
            versions = [v for name, v in pinned if name == canonicalize_name(wanted.name)]
            assert any(v in wanted.specifier for v in versions), (
                f"run requirements/update: {wanted}"
            )


@pytest.mark.parametrize(
    "lock", sorted(ROOT.glob("requirements/numpy-*.txt")), ids=lambda p: p.stem
)
def test_locks_for_ros_hold_numpy_and_have_no_ros_wheels(lock):
    versions = dict(pins(lock))
    assert lock.stem == f"numpy-{versions['numpy']}"
    assert not [name for name in versions if name.startswith("ros-")]


def test_config_is_found_in_the_source_tree():
    assert config_dir() == ROOT / "config"


def test_every_node_is_an_executable():
    packages = pytest.importorskip("ament_index_python.packages", reason="needs ./run test")
    folder = Path(packages.get_package_prefix("geoentropy_ros"), "lib", "geoentropy_ros")
    modules = ROOT.glob("geoentropy_ros/nodes/*.py")
    nodes = [module.stem for module in modules if "\ndef main(" in module.read_text()]
    assert nodes
    assert all(os.access(folder / name, os.X_OK) for name in [*nodes, "geoentropy"])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the project, with its source distribution and wheel in dist/."""
    pytest.importorskip("setuptools", minversion="77")
    copy = tmp_path_factory.mktemp("packaging") / "source"
    shutil.copytree(ROOT, copy, ignore=NOT_SOURCE)
    (copy / "geoentropy_ros" / "templates").mkdir(exist_ok=True)
    (copy / "geoentropy_ros" / "templates" / "any_data_file.html").touch()
    python("import setuptools.build_meta as b; b.build_sdist('dist'); b.build_wheel('dist')", copy)
    return copy


def test_source_distribution_has_all_that_colcon_and_run_need(source):
    with tarfile.open(next(source.glob("dist/*.tar.gz"))) as archive:
        shipped = {name.partition("/")[2] for name in archive.getnames()}
    folders = "cmake", "config", "geoentropy_ros", "launch", "msg", "requirements", "scripts", "srv"
    assert shipped >= {"CMakeLists.txt", "package.xml", "run", *files_in(source, *folders)}


def test_wheel_has_the_whole_package_and_finds_its_config(source, tmp_path):
    site = tmp_path / "lib" / "python3" / "site-packages"
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    next(site.glob("*.data/data/share")).rename(tmp_path / "share")  # as pip does

    assert files_in(site, "geoentropy_ros") == files_in(source, "geoentropy_ros")
    found = Path(python("import geoentropy_ros.resources as r; print(r.config_dir())", site))
    assert found == tmp_path / "share" / "geoentropy_ros" / "config"
    assert files_in(found.parent, "config") == files_in(source, "config")
