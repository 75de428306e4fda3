import json
import shlex
import shutil
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from audits import as_table, audit_of, detours
from browser import Browser

from geoentropy_ros.audit.findings import Audit
from geoentropy_ros.audit.next_steps import Commands, next_steps
from geoentropy_ros.audit.page.render import write_page
from geoentropy_ros.entropy.guidance.band import Band
from geoentropy_ros.episodes.episode import CameraTrack, GripperTrack, PoseTrack
from geoentropy_ros.episodes.faults import idle_start_s
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError

HOSTILE = "</script><img src=x onerror=window.hit=1>\"'&amp;{{7*7}}<!--$(id)"
PIXELS = "document.querySelector('.bundle').toDataURL()"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs chromium on PATH (apt-get install chromium)")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open a page, which must ask for nothing and raise no error."""

    def show(*audits, band=None):
        write_page(file := tmp_path / "audit.html", audits, band)
        browser.open(file)
        urls = [event["request"]["url"] for event in browser.events("Network.requestWillBeSent")]
        assert [url for url in urls if not url.startswith("data:")] == [file.as_uri()]
        assert browser.events("Runtime.exceptionThrown") + browser.events("Log.entryAdded") == []
        return browser

    return show


def red_camera(t):
    return CameraTrack(t, lambda frames: (np.full((48, 64, 3), (255, 0, 0), "u1") for _ in frames))


def after_wait(episode, wait_s):
    t = np.r_[np.arange(0, wait_s, 0.05), episode.pose.t + wait_s]
    rows = np.maximum(0, np.arange(len(t)) - (len(t) - len(episode.pose)))
    pose, gripper = replace(episode.pose[rows], t=t), replace(episode.gripper[rows], t=t)
    return replace(episode, pose=pose, gripper=gripper)


def lab_episodes():
    """Episode 3 stands out, 4 failed, 5 waits, 6 has a camera gap and 7 repeats frames."""
    episodes = detours([0.03] * 3 + [0.6] + [0.03] * 16)
    episodes[5] = after_wait(episodes[5], 2.0)
    for index, episode in enumerate(episodes):
        t = episode.pose.t
        t = {6: np.delete(t, range(20, 33)), 7: np.sort(np.r_[t, t[:3]])}.get(index, t)
        episodes[index] = replace(
            episode,
            cameras={"hand": red_camera(t)},
            success=index != 4,
            operator="ab"[index % 2],
            recorded_at=datetime(2026, 3, 2 + index // 10),
        )
    return episodes


def test_the_page_shows_the_whole_audit(show):
    audit = audit_of(lab_episodes())
    page = show(audit)
    assert page.texts(".h-g") == [f"{audit.report.h_g:.2f}"]
    assert page.texts(".score tbody th") == ["pick", "place"]
    assert "–" not in page.texts(".score tbody td")
    assert page.texts(".steps h3")[0] == "Look at 1 unusual episode"
    assert page.texts(".splits tbody th") == ["a", "b", "2026-03-02", "2026-03-03"]
    own = audit_of([episode for episode in lab_episodes() if episode.operator == "b"])
    assert page.texts(".splits b")[1] == f"{own.report.h_g:.2f}"
    assert page.texts(".cards h3 span")[0] == "Episode 3"
    assert page.texts(".outliers") == ["All that stand out: 3"]
    assert page.texts(".excluded td") == ["it is marked as failed", "4"]
    assert page.texts(".faults td") == [
        *("hand: 13 frames dropped, longest gap 0.70 s", "6"),
        *("hand: 3 frames repeat a stamp", "7", "2 to 3 s", "5"),
    ]
    assert len(page.texts(".modes canvas")) == 6
    assert len(page.texts("video")) == len(page.texts(".cards > :first-child video")) == 1
    duration_s = page.value("document.querySelector('video').duration")
    assert duration_s == pytest.approx(lab_episodes()[3].pose.t[-1], abs=0.15)
    red, green, blue, _ = page.value(
        "const pen = new OffscreenCanvas(9, 9).getContext('2d');"
        "pen.drawImage(document.querySelector('img'), 0, 0); [...pen.getImageData(4, 4, 1, 1).data]"
    )
    assert red > 240 > 15 > green + blue


def test_the_transits_turn_and_take_the_operators_colours(show):
    page = show(audit_of(lab_episodes()))
    seen = [page.value(PIXELS)]
    x, y = page.value(
        "const canvas = document.querySelector('.bundle'); canvas.scrollIntoView();"
        "const box = canvas.getBoundingClientRect(); [box.x + 5, box.y + 100]"
    )
    for kind, shift in (("mousePressed", 0), ("mouseMoved", 60), ("mouseReleased", 60)):
        page.call("Input.dispatchMouseEvent", type=kind, x=x + shift, y=y, button="left")
    seen.append(page.value(PIXELS))
    page.call("Input.dispatchKeyEvent", type="keyDown", key="ArrowUp")
    seen.append(page.value(PIXELS))
    page.value(
        "const choice = document.querySelector('select'); choice.value = 'operator';"
        "choice.dispatchEvent(new Event('change'))"
    )
    assert len({*seen, page.value(PIXELS)}) == 4
    assert page.texts(".phase .legend span") == ["a", "b"] * 2


def test_names_stay_text(show):
    episodes = [
        replace(
            episode,
            id=f"{HOSTILE}{episode.id}\x1b\udcff",
            operator=HOSTILE + episode.operator,
            cameras={HOSTILE: episode.cameras["hand"]},
            notes=(HOSTILE,),
        )
        for episode in lab_episodes()
    ]
    audit = audit_of(episodes, HOSTILE, Settings(phase_names=(HOSTILE, "place")))
    page = show(audit, audit_of(episodes[:9], f"{HOSTILE}2"))
    assert page.value("[window.hit, document.querySelector('img[src=x]')]") == [None, None]
    assert page.texts(".excluded td")[1] == HOSTILE + r"4\x1b\udcff"
    assert page.texts("#set-1 .score tbody th")[0] == HOSTILE
    assert page.texts(".splits tbody th")[0] == f"{HOSTILE}a"
    assert shlex.split(page.texts(".steps code")[0])[:3] == ["geoentropy", "curate", HOSTILE]


@pytest.mark.parametrize(
    ("settings", "warnings"),
    [
        (None, []),
        (Settings(frame="tool"), ["frame (base, tool)"]),
        (Settings(events=()), ["phases (pick-place, motion)"]),
    ],
)
def test_a_comparison_warns_of_scores_that_do_not_compare(show, settings, warnings):
    page = show(audit_of(detours([0.01] * 20), "a"), audit_of(detours([0.3] * 20), "b", settings))
    assert page.texts("#comparison tbody th") == ["a", "b"]
    assert page.texts("[role=alert]") == [
        f"These scores differ in {what}, so they do not compare." for what in warnings
    ]
    assert ("b is more varied than a" in page.texts("#next h3")) == (not warnings)


def test_data_sets_with_too_little_to_score_still_get_a_page(show):
    one, other = detours([0.05, 0.05])
    same = [replace(one, id=name) for name in "abcdefgh"]
    cases = [[], [replace(one, success=False)], [one], [one, other], same, [*same, other]]
    audits = [audit_of(episodes, str(index)) for index, episodes in enumerate(cases)]
    page = show(*audits, band=Band(1, 2))
    assert page.texts("article .steps li:first-child h3") == [
        *["There is no score yet"] * 3,
        *("Too early to tell", "There is no score yet", "Too early to tell"),
    ]
    assert not {"nan", "inf", "None"} & set(page.value("document.body.innerText").split())


def test_a_missing_video_costs_only_its_pictures(show):
    def read(frames):
        raise UserError("hand.mp4 is missing.")

    cameras = {"hand": CameraTrack(np.arange(5.0), read)}
    page = show(audit_of([replace(episode, cameras=cameras) for episode in detours([0.05] * 4)]))
    assert page.texts(".cards .warning") == ["No pictures. hand.mp4 is missing."] * 4


def test_the_page_stays_small_and_loads_few_episodes(tmp_path):
    audit, loaded = audit_of(detours(np.linspace(0.01, 0.1, 50))), []
    for index in range(50, 3000):
        audit.board.add_summary(replace(audit.board.summary(str(index % 50)), id=str(index)))

    def load(name):
        loaded.append(name)
        return audit.dataset.load(str(int(name) % 50))

    write_page(tmp_path / "page.html", [Audit(replace(audit.dataset, load=load), audit.board)])
    assert (tmp_path / "page.html").stat().st_size < 300_000
    assert len(loaded) == 8


@pytest.mark.parametrize(
    ("offset", "title"), [(2, "Vary more"), (0, "Carry on as you are"), (-2, "Be more consistent")]
)
def test_only_a_target_gives_a_direction(offset, title):
    audit = audit_of(detours([0.08] * 30))
    middle = audit.report.h_g_corrected + offset
    assert next_steps(audit, Band(middle - 0.3, middle + 0.3), Commands("x"))[0].title == title
    assert title not in [step.title for step in next_steps(audit, None, Commands("x"))]


@pytest.mark.parametrize(("radius_m", "blames_the_route"), [(0.0, False), (0.3, True)])
def test_too_much_variety_is_traced_to_its_cause(radius_m, blames_the_route):
    audit = audit_of(detours([radius_m] * 20, placement_m=0.1))
    text = next_steps(audit, Band(-4, -3), Commands("x"))[0].text
    assert "the objects' places" in text
    assert ("one route" in text) == blames_the_route


def test_the_advised_command_meets_the_target(geoentropy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = as_table(tmp_path / "my demos.csv", detours([0.03, 0.03, 0.03, 0.2] * 10))
    model = as_table(tmp_path / "pilot.csv", detours([0.03] * 30, seed=1))
    options = ["--events", "none", "--target-h-g", model, "--json"]
    advice = json.loads(geoentropy("audit", table, *options)[1])["advice"]
    assert advice.startswith("Be more consistent")
    assert geoentropy(*shlex.split(advice.partition(": geoentropy")[2]))[0] == 0
    after = json.loads(geoentropy("audit", table, "--episodes", "on-target.json", *options)[1])
    assert after["advice"].startswith("Carry on")


def test_only_an_earlier_page_is_replaced(geoentropy, tmp_path):
    table = as_table(tmp_path / "demos.csv", detours([0.05] * 3))
    before = table.read_bytes()
    for _ in range(2):
        status, out, _ = geoentropy("audit", table, "--html", tmp_path / "a.html", "--json")
        assert (status, json.loads(out)["scored"]) == (0, 3)
    for wrong, cause in [(table, "left alone"), (tmp_path, "left alone"), (table / "a", "folder")]:
        status, _, err = geoentropy("audit", table, "--html", wrong)
        assert status == 1
        assert cause in err
    assert table.read_bytes() == before


@pytest.mark.parametrize("noise_m", [0, 1e-4, 1e-3])
@pytest.mark.parametrize("mover", ["position", "orientation", "gripper", None])
def test_an_idle_start_ends_with_any_motion(mover, noise_m):
    t = 5 + np.arange(400) / 100
    ramp = (t - 7).clip(0, 1)
    positions = np.outer(ramp * (mover == "position"), [0.5, 0, 0])
    positions += np.random.default_rng(0).normal(0, noise_m, positions.shape)
    half = ramp * (mover == "orientation")
    quaternions = np.c_[np.sin(half), 0 * t, 0 * t, np.cos(half)] * (-1) ** np.arange(400)[:, None]
    pose, gripper = (
        PoseTrack(t, positions, quaternions),
        GripperTrack(t, ramp * (mover == "gripper")),
    )
    episode = replace(detours([0.1])[0], pose=pose, gripper=gripper)
    assert idle_start_s(episode) == pytest.approx(2 if mover else 4, abs=0.06)
