"""tools/export_onnx.py, on zips that were trained with and without normalisation."""

import json
import pickle

import pytest
import stable_baselines3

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


def test_missing_statistics_stop_the_export(tmp_path, monkeypatch, capsys):
    arguments = ["SAC", FOLDER / "SAC_observations_Pendulum-v1.zip", "Pendulum-v1", tmp_path / "a.onnx"]
    monkeypatch.setattr("sys.argv", ["export_onnx.py", *map(str, arguments)])
    with pytest.raises(SystemExit):
        export_onnx.main()
    assert "--vecnormalize" in capsys.readouterr().err and not (tmp_path / "a.onnx").exists()
