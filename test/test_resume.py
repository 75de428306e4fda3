"""Carrying on with a data set whose episodes were summarised at an earlier start."""

import shutil
from pathlib import Path

from feeding import audit

from geoentropy_ros.collection import resume
from geoentropy_ros.datasets.recorded import open_recorded


def test_only_what_has_changed_is_read_again_and_the_score_is_the_audits(tmp_path, monkeypatch):
    monkeypatch.setattr(resume, "_WORTH_KEEPING", 1)
    root = shutil.copytree(Path(__file__).with_name("stored") / "v1/dataset", tmp_path / "data")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def read_at_start():
        read = []

        def progress(dataset, *_):
            read.extend(dataset.ids)
            return dataset

        report = resume.resume_board(open_recorded(root), progress).report()
        assert repr(report) == repr(audit(root))
        return "".join(read)

    def edit(file, old, new):
        (root / file).write_text((root / file).read_text().replace(old, new))

    assert (read_at_start(), read_at_start()) == ("0123", "")
    edit("episodes/000001/episode.json", '"success": true', '"success": false')
    shutil.move(root / "episodes/000003", root / "episodes/000009")
    assert (read_at_start(), read_at_start()) == ("19", "")
    edit("dataset.yaml", "waypoints: 50", "waypoints: 20")
    assert read_at_start() == "0129"
    (cache,) = tmp_path.glob("cache/*/summaries/*")
    cache.write_bytes(cache.read_bytes()[:-99])
    assert read_at_start() == "0129"
    next(root.glob("episodes/000002/*.mcap")).write_bytes(b"")
    assert (read_at_start(), read_at_start()) == ("2", "2")
