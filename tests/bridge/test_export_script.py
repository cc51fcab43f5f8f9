"""tools/export_onnx.py, on zips that were trained with and without normalisation."""

import json
import pickle
import shutil

import gymnasium
import pytest
import stable_baselines3
from gymnasium import wrappers

from tools import export_onnx
from tools.common.files import FIXTURES

FOLDER = FIXTURES / "training"
CASES = json.loads((FOLDER / "expected.json").read_text())["normalised"]


def load(name):
    return getattr(stable_baselines3, name.partition("_")[0]).load(FOLDER / f"{name}.zip", device="cpu")


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["normalised"]], ids=lambda case: case["name"]
)
def test_only_a_policys_own_statistics_are_taken(case):
    model = load(case["name"])
    own, other = (
        pickle.loads((FOLDER / f"{case['name']}{end}").read_bytes()) for end in (".pkl", ".other.pkl")
    )
    assert not export_onnx.saw_raw_observations(model)
    assert export_onnx.belongs_to(own, model) and not export_onnx.belongs_to(other, model)


@pytest.mark.parametrize(
    "name", ["PPO_rewards_CartPole-v1", "A2C_rewards_Pendulum-v1", "DQN_rewards_Acrobot-v1"]
)
def test_normalised_rewards_need_no_statistics(name):
    assert export_onnx.saw_raw_observations(load(name))


def test_statistics_beside_the_zip_are_found_under_any_name():
    name = "SAC_observations_Pendulum-v1"
    found = export_onnx.statistics_beside(load(name), FOLDER / f"{name}.zip")
    assert (found.obs_rms.mean == pickle.loads((FOLDER / f"{name}.pkl").read_bytes()).obs_rms.mean).all()


def test_missing_statistics_stop_the_export(tmp_path, monkeypatch, capsys):
    alone = shutil.copy(FOLDER / "SAC_observations_Pendulum-v1.zip", tmp_path)
    arguments = ["SAC", alone, "Pendulum-v1", tmp_path / "a.onnx"]
    monkeypatch.setattr("sys.argv", ["export_onnx.py", *map(str, arguments)])
    with pytest.raises(SystemExit):
        export_onnx.main()
    assert "--vecnormalize" in capsys.readouterr().err and not (tmp_path / "a.onnx").exists()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("arguments", ["g=3.5", "max_episode_steps=250"]),
        ("limit_inside_skip", ["TimeLimit", "FrameSkip"]),
    ],
)
def test_the_zoos_changes_are_stated(name, words):
    assert export_onnx.configured_changes(FOLDER / name / "model.zip", "Pendulum-v1") == words


@pytest.mark.parametrize(
    ("wrap", "words"),
    [
        (lambda env: env, []),
        (lambda env: wrappers.RescaleAction(env, -1, 1), []),
        (lambda env: wrappers.RescaleAction(env, 0, 1), ["RescaleAction"]),
        (wrappers.NormalizeObservation, ["NormalizeObservation"]),
    ],
)
def test_wrappers_that_change_the_bounds_are_stated(wrap, words):
    model = stable_baselines3.PPO("MlpPolicy", wrap(gymnasium.make("Pendulum-v1")), device="cpu")
    assert export_onnx.changes_in_bounds(model, "Pendulum-v1") == words
