"""Training runs, from episodes to a checkpoint."""

import json
import os
import subprocess
import sys
import tracemalloc
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from policies import DOWN, START, dataset_of, observation, reach, reaches, tiny
from safetensors.numpy import save_file
from scipy.spatial.transform import Rotation

from geoentropy_ros.audit.scoreboard import score_dataset
from geoentropy_ros.datasets.formats import open_dataset
from geoentropy_ros.datasets.recorded_writer import add_episode
from geoentropy_ros.datasets.store import Store
from geoentropy_ros.episodes.encoding import standard_profile
from geoentropy_ros.episodes.episode import GripperTrack
from geoentropy_ros.episodes.profile import CameraView, Scene
from geoentropy_ros.episodes.settings import Settings
from geoentropy_ros.errors import UserError
from geoentropy_ros.experiments.training import SCRATCH, Plan, Reporter, train
from geoentropy_ros.policy import checkpoint, training
from geoentropy_ros.policy.backbones import ResNet18
from geoentropy_ros.policy.checkpoint import read_record, read_tensors
from geoentropy_ros.policy.frames import FrameCache
from geoentropy_ros.policy.inference import load_policy
from geoentropy_ros.policy.presets import PRESETS
from geoentropy_ros.policy.samples import demonstration
from geoentropy_ros.policy.weights import weights_of


def scratch(**recipe):
    return Plan(tiny(**recipe), SCRATCH)


def weights(folder):
    return read_tensors(folder / read_record(folder).weights.name)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    root = tmp_path_factory.mktemp("recorded") / "reaches"
    with closing(Store(root, standard_profile(["hand", "third_person"]))) as store:
        for index in range(6):
            add_episode(store, reach(index))
    return root


@pytest.fixture
def always_saving(monkeypatch):
    monkeypatch.setattr(training, "_MIN_SAVE_PERIOD_S", 0)
    monkeypatch.setattr(training, "_MAX_SAVING_SHARE", np.inf)


def test_the_policy_learns_to_go_where_the_image_shows(tmp_path):
    run = train(reaches(40), tmp_path, scratch(steps=250, batch=16, learning_rate=5e-3))
    policy, unseen = load_policy(tmp_path, "torch"), [reach(100 + index) for index in range(10)]

    def miss(episode, shown):
        chunk = policy.predict(observation(shown)[0], observation(episode)[1])
        return np.linalg.norm(chunk[-1, :3] - episode.pose.positions[10])

    right = np.mean([miss(episode, episode) for episode in unseen])
    wrong = np.mean([miss(*pair) for pair in zip(unseen, unseen[::-1])])
    assert right < 0.02 < 0.06 < wrong
    assert run.curve[-1].validation_mm < run.curve[0].validation_mm / 2


def test_the_command_writes_all_that_deployment_needs(geoentropy, recorded, tmp_path):
    options = "--init", "Scratch", "--steps", 12, "--batch", 2, "--json"
    status, out, _ = geoentropy("train", recorded, "--out", tmp_path / "policy", *options)
    assert status == 0
    spec = load_policy(tmp_path / "policy", "torch").spec
    assert json.loads(out)["spec"] == spec.model_dump(mode="json")
    assert spec.cameras == {"hand": (32, 32), "third_person": (32, 32)}
    assert (spec.rate_hz, spec.robot, spec.frame) == (10, "generic", "base_link")
    assert spec.start_pose == pytest.approx([*START, *DOWN, 0])
    assert (spec.workspace.low[2], spec.workspace.high[2]) == pytest.approx((0.1, 0.3))
    source = spec.trained_on
    assert sorted(source.episodes + source.validation_episodes) == open_dataset(recorded).ids
    assert len(source.validation_episodes) == 1
    names = {path.name for path in (tmp_path / "policy").glob("[!.]*")}
    tensors = {"weights-000012.safetensors", "optimiser-000012.safetensors"}
    assert names == {"policy.json", "losses.csv", "losses.png", *tensors}
    table = np.genfromtxt(tmp_path / "policy" / "losses.csv", delimiter=",", names=True)
    assert table["step"].tolist() == [10, 12]
    assert (table["validation_mm"] > 0).all()


def test_a_curated_list_chooses_the_episodes(geoentropy, recorded, tmp_path):
    file, out = tmp_path / "chosen.json", tmp_path / "policy"
    curating = "--keep", 4, "--target-h-g", "lowest", "--events", "none", "--out", file
    assert geoentropy("curate", recorded, *curating)[0] == 0
    options = "--episodes", file, "--init", "scratch", "--steps", 1, "--batch", 2
    assert geoentropy("train", recorded, "--out", out, *options)[0] == 0
    assert len(read_record(out).run.spec.trained_on.episodes) == 4


def test_the_checkpoint_has_the_h_g_of_its_training_episodes(tmp_path):
    dataset = replace(reaches(8), settings=Settings(events=()))
    source = train(dataset, tmp_path, scratch()).spec.trained_on
    assert source.h_g == pytest.approx(
        score_dataset(replace(dataset, ids=source.episodes)).report().h_g
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--preset", "smal"], "Did you mean 'small'"),
        (["--steps", 0], "steps: Input should be greater than 0"),
        (["--seed", -1], "seed: "),
        (["--learning-rate", "nan"], "learning_rate: "),
        (["--image-size", "96,128"], "no image size"),
        (["--image-size", "8"], "16 to 2048"),
        (["--camera", "hnad"], "Did you mean 'hand'"),
        (["--init", "nowhere"], "is no checkpoint"),
        (["--init", "scratch", "--preset", "paper", "--backbone", "nowhere"], "does not exist"),
    ],
)
def test_wrong_options_are_named(geoentropy, recorded, tmp_path, options, message):
    status, _, error = geoentropy("train", recorded, "--out", tmp_path, *options)
    assert status == 1
    assert message in error


def test_a_size_with_its_sides_swapped_is_refused(tmp_path):
    tall = replace(tiny(), image_size=(32, 24), keeps_image_shape=False)
    with pytest.raises(UserError, match="height first: --image-size 24x32"):
        train(reaches(size=(48, 64)), tmp_path, Plan(tall))


def test_data_without_cameras_is_refused_before_anything_is_made(tmp_path):
    with pytest.raises(UserError, match="no readable camera images"):
        train(reaches(cameras=()), tmp_path / "policy", Plan(tiny()))
    assert not (tmp_path / "policy").exists()


def test_unusable_episodes_are_left_out_with_their_reasons(tmp_path):
    def damaged(rows):
        raise UserError("a frame cannot be decoded")

    whole = reach(4)
    still = replace(whole.pose, positions=np.tile(START, (20, 1)))
    cameras = {name: replace(camera, read=damaged) for name, camera in whole.cameras.items()}
    episodes = [
        replace(whole, id="damaged", cameras=cameras),
        replace(whole, id="failed", success=False),
        replace(whole, id="still", pose=still),
        replace(whole, id="unturned", pose=replace(whole.pose, quaternions=None)),
        reach(3, cameras=["hand"]),
        whole,
    ]
    source = train(dataset_of(episodes), tmp_path / "some", scratch()).spec.trained_on
    assert source.episodes == ("4",)
    assert source.left_out == {
        "damaged": "a frame cannot be decoded",
        "failed": "marked as failed",
        "still": "the hand never moves",
        "unturned": "the poses have no orientation, which a policy must command",
        "3": "no images from third_person",
    }
    with pytest.raises(UserError, match=r"No episode .* marked as failed \(1\)"):
        train(dataset_of(episodes[:3]), tmp_path / "none", scratch())


def test_an_idle_start_is_trimmed(tmp_path):
    prompt = train(reaches(), tmp_path / "prompt", scratch())
    idle = train(reaches(idle_s=2), tmp_path / "idle", scratch())
    assert idle.samples == prompt.samples
    assert idle.spec.trained_on.idle_trimmed_s == pytest.approx(6 * 2)
    assert idle.curve[-1].l1 == pytest.approx(prompt.curve[-1].l1, rel=1e-4)


def test_a_measured_width_becomes_a_full_grip(tmp_path):
    episode = reach(0)
    held = GripperTrack(episode.pose.t, np.where(episode.pose.t < 1, 0.0, 0.4))
    with closing(FrameCache(tmp_path, (8, 8))) as cache:
        rows = demonstration(replace(episode, gripper=held), ["hand"], 10, Settings(), cache)
    assert (rows.states[-1, 7], rows.actions[0, 7], rows.actions[-1, 7]) == (0.4, 0, 1)


@pytest.mark.parametrize("relative", [False, True])
def test_constant_values_survive_noise_and_keep_their_orientation(tmp_path, relative):
    rotation = Rotation.from_euler("xyz", [30, 0, 90], degrees=True)
    episodes = [reach(index, quaternion=rotation.as_quat()) for index in range(4)]
    for episode in episodes:
        episode.pose.quaternions[int(episode.id) % 2 :: 2] *= -1
    preset = tiny()
    architecture = preset.architecture.model_copy(update={"relative_actions": relative})
    train(dataset_of(episodes), tmp_path, Plan(replace(preset, architecture=architecture), SCRATCH))
    policy, (images, state) = load_policy(tmp_path, "torch"), observation(episodes[0])
    assert policy.spec.statistics.state_std[3:] == (0.05, 0.05, 0.05, 0.05, 0.2)

    calm = policy.predict(images, state)
    turned = (rotation * Rotation.from_rotvec([0.001, 0, 0])).as_quat()
    noisy = policy.predict(
        images, np.r_[state[:3] + 0.001, turned * np.sign(turned @ state[3:7]), 0.001]
    )
    assert np.abs(noisy - calm).max() < 0.01
    assert (Rotation.from_quat(calm[:, 3:7]) * rotation.inv()).magnitude().max() < 0.3


def test_the_prior_is_pretrained_once_and_suits_other_cameras(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))  # without other tests' priors
    said = []
    plan, reporter = Plan(tiny(learning_rate=1e-9)), Reporter(said.append)
    train(reaches(), tmp_path / "first", plan, reporter)
    other = reaches(cameras=["left", "hand", "right"], size=(48, 80))
    run = train(other, tmp_path / "second", plan, reporter)
    assert sum(line.startswith("Pretraining on") for line in said) == 1

    prior = Path(said[0].removeprefix("The pretrained prior is kept in ")[:-1])
    before, after = weights(prior), weights(tmp_path / "second")
    np.testing.assert_allclose(after["head.weight"], before["head.weight"], atol=1e-6)
    np.testing.assert_allclose(after["camera_tags"][0], before["camera_tags"][0], atol=1e-6)
    assert list(run.spec.cameras) == ["hand", "left", "right"]
    # The statistics are those of the last data, not the prior's.
    assert run.spec.statistics.state_mean[2] == pytest.approx(0.2)
    assert load_policy(tmp_path / "second", "torch").spec == run.spec


def test_a_start_from_another_preset_is_refused(tmp_path):
    train(reaches(), tmp_path / "tiny", scratch())
    with pytest.raises(UserError, match="another preset"):
        train(reaches(), tmp_path / "small", Plan(PRESETS["small"], tmp_path / "tiny"))


def test_the_backbone_comes_from_a_folder_or_is_explained(tmp_path, monkeypatch):
    imagenet = weights_of(ResNet18(16, (32, 32))) | {"bn1.bias": np.full(64, 0.25, np.float32)}
    save_file(imagenet, tmp_path / "model.safetensors")
    plan = Plan(tiny("paper", steps=1), SCRATCH, backbone=tmp_path)
    train(reaches(2), tmp_path / "policy", plan)
    assert (weights(tmp_path / "policy")["backbone.bn1.bias"] == 0.25).all()

    save_file({"other": np.zeros(3)}, tmp_path / "model.safetensors")
    with pytest.raises(UserError, match=r"does not fit .*conv1\.weight"):
        train(reaches(2), tmp_path / "wrong", plan)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(UserError, match=r"Cannot download .* --backbone FOLDER"):
        train(reaches(2), tmp_path / "offline", replace(plan, backbone=None))


@pytest.mark.parametrize(
    ("preset", "has_bf16", "option", "used"),
    [
        ("paper", True, "--bf16", True),
        ("paper", True, "--no-bf16", False),
        ("paper", False, "--bf16", False),
        ("small", True, "--bf16", False),
    ],
)
def test_only_paper_trains_in_bf16_and_only_on_a_cpu_that_has_it(
    geoentropy, recorded, tmp_path, monkeypatch, preset, has_bf16, option, used
):
    monkeypatch.setattr("geoentropy_ros.policy.team.cpu_has_bf16", lambda: has_bf16)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setitem(PRESETS, preset, tiny(preset, steps=1, batch=1))
    save_file(weights_of(ResNet18(16, (32, 32))), tmp_path / "model.safetensors")
    options = "--preset", preset, "--init", "scratch", "--backbone", tmp_path, option
    status, _, said = geoentropy("train", recorded, "--out", tmp_path / "policy", *options)
    assert (status, "in bf16" in said) == (0, used)
    assert {each.dtype.name for each in weights(tmp_path / "policy").values()} == {"float32"}


@pytest.mark.usefixtures("always_saving")
def test_a_loss_that_is_not_finite_leaves_the_checkpoint_whole(tmp_path, monkeypatch):
    def draw(samples, spec, recipe, step, share, sound=training.draw_batch):
        batch = sound(samples, spec, recipe, step, share)
        return replace(batch, states=batch.states * np.nan) if step == 2 else batch

    monkeypatch.setattr(training, "draw_batch", draw)
    with pytest.raises(UserError, match="no longer finite near step 2"):
        train(reaches(), tmp_path, scratch())
    assert read_record(tmp_path).run.step == 2
    assert np.isfinite(load_policy(tmp_path, "torch").predict(*observation(reach(0)))).all()


@pytest.mark.usefixtures("always_saving")
def test_a_run_that_dies_while_saving_goes_on_exactly(tmp_path, monkeypatch):
    plan = scratch(steps=12, dropout=0.1)
    train(reaches(), tmp_path / "unbroken", plan)

    def write(path, text, sound=checkpoint.write_text):
        if json.loads(text)["run"]["step"] == 7:
            raise KeyboardInterrupt
        sound(path, text)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "write_text", write)
        with pytest.raises(KeyboardInterrupt):
            train(reaches(), tmp_path / "broken", plan)
    load_policy(tmp_path / "broken", "torch")
    assert read_record(tmp_path / "broken").run.step == 6
    train(reaches(), tmp_path / "broken", plan)
    assert contents(tmp_path / "broken") == contents(tmp_path / "unbroken")


def test_a_folder_goes_on_only_with_the_same_run(tmp_path):
    train(reaches(), tmp_path, scratch())
    before = contents(tmp_path)
    train(reaches(), tmp_path, scratch())
    for dataset, plan, message in [
        (reaches(7), scratch(), "differs in its data"),
        (reaches(), scratch(batch=2), "differs in its batch"),
        (reaches(cameras=["hand"]), scratch(), "differs in its cameras"),
        (reaches(), scratch(steps=2), "at step 4 already"),
    ]:
        with pytest.raises(UserError, match=message):
            train(dataset, tmp_path, plan)
    assert contents(tmp_path) == before
    assert [point.step for point in train(reaches(), tmp_path, scratch(steps=6)).curve] == [4, 6]


def test_a_folder_in_other_use_is_refused(tmp_path):
    (tmp_path / "losses.csv").write_text("mine")
    with pytest.raises(UserError, match="holds other files"):
        train(reaches(), tmp_path, scratch())
    meanwhile = Reporter(lambda text: train(reaches(), tmp_path / "busy", scratch()))
    with pytest.raises(UserError, match="Another run"):
        train(reaches(), tmp_path / "busy", scratch(), meanwhile)


@pytest.mark.parametrize("size", [(200, 240), (300, 400)])
def test_images_wait_on_the_disk_and_stay_red(tmp_path, size):
    image = np.zeros((*size, 3), np.uint8)
    tracemalloc.start()
    with closing(FrameCache(tmp_path, size)) as cache:
        for level in range(200):
            image[..., 0] = 255 - level
            cache.add(image)
        read = cache.read(np.array([[0, 100]]))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * image.nbytes
    np.testing.assert_allclose(read.mean(axis=(2, 3)), [[[255, 0, 0], [155, 0, 0]]], atol=2)
    assert not list(tmp_path.iterdir())


# The command, with the tiny preset, dropout, and a checkpoint after each step.
COMMAND = """
import os, sys
sys.path.insert(0, sys.argv.pop(1))
from policies import tiny
from geoentropy_ros.cli import main
from geoentropy_ros.policy import presets, training

presets.PRESETS["small"] = tiny(steps=12, batch=5, dropout=0.1, rest_at_end=False)
training._MIN_SAVE_PERIOD_S, training._MAX_SAVING_SHARE = 0, float("inf")

def draw(samples, spec, recipe, step, share, sound=training.draw_batch):
    if step == int(os.environ["KILL_AT"]):
        os.kill(os.getpid(), 9)
    return sound(samples, spec, recipe, step, share)

training.draw_batch = draw
main()
"""
# torchrun's own store would listen on every interface, so it is given one on loopback to share.
TORCHRUN = """
import socket, sys
from torch.distributed import TCPStore, run

listener = socket.create_server(("127.0.0.1", 0))
host, port = listener.getsockname()
store = TCPStore(host, port, 1, True, multi_tenant=True, master_listen_fd=listener.detach())
run.main([f"--master-addr={host}", f"--master-port={port}", f"--local-addr={host}", *sys.argv[1:]])
"""


def test_a_killed_process_and_then_two_under_torchrun_match_one_unbroken(recorded, tmp_path):
    plan = scratch(steps=12, batch=5, dropout=0.1, rest_at_end=False)
    alone = train(open_dataset(recorded), tmp_path / "alone", plan)

    script = tmp_path / "command.py"
    script.write_text(COMMAND)
    command = [
        script,
        Path(__file__).parent,
        "train",
        recorded,
        "--init",
        "scratch",
        "--out",
        tmp_path / "team",
    ]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    killed = subprocess.run([sys.executable, *command], env=environment | {"KILL_AT": "3"})
    assert (killed.returncode, read_record(tmp_path / "team").run.step) == (-9, 3)

    torchrun = [sys.executable, "-c", TORCHRUN, "--nproc-per-node=2", *command]
    subprocess.run(torchrun, env=environment | {"KILL_AT": "-1"}, check=True, timeout=600)

    together = read_record(tmp_path / "team").run
    for ours, expected in zip(together.curve, alone.curve, strict=True):
        assert dict(ours) == pytest.approx(dict(expected), rel=1e-4)
    ours, expected = (
        load_policy(tmp_path / name, "torch").predict(*observation(reach(0)))
        for name in ("team", "alone")
    )
    np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_odd_episodes_are_left_out_and_do_not_decide_the_cameras(tmp_path):
    episodes = [reach(index) for index in range(6)]
    hand, third = episodes[0].cameras["hand"], episodes[0].cameras["third_person"]
    wide = replace(hand, read=lambda rows: (np.tile(rgb, (1, 2, 1)) for rgb in hand.read(rows)))
    odd = [{"extra": third}, {"hand": wide}, {"hand": replace(hand, t=hand.t[:2])}]
    for index, cameras in enumerate(odd):
        episodes[index] = replace(episodes[index], cameras=episodes[index].cameras | cameras)
    spec = train(dataset_of(episodes), tmp_path, scratch(steps=1)).spec
    assert list(spec.cameras) == ["hand", "third_person"]
    assert list(spec.trained_on.left_out) == [episodes[1].id, episodes[2].id]
    assert "unlike most" in spec.trained_on.left_out[episodes[1].id]
    assert "camera hand is silent" in spec.trained_on.left_out[episodes[2].id]


def test_the_prior_follows_a_robot_whose_cameras_have_a_size_of_their_own(tmp_path):
    scene = Scene(cameras={"hand": CameraView(size=(48, 64))})
    robot = standard_profile(["hand"]).model_copy(update={"scene": scene})
    assert train(replace(reaches(), profile=robot), tmp_path, Plan(tiny())).spec.robot == "generic"
