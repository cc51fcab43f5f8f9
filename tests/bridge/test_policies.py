"""`record` and `export`. The browser tests open what they write."""

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from gymnasium import wrappers
from onnx.reference import ReferenceEvaluator
from torch import distributions, nn

from episcope_bridge import export, record
from tests.bridge import own_envs


def test_record_takes_any_callable_and_marks_each_end(tmp_path):
    returns = record(
        "CartPole-v1", lambda observation: (torch.tensor([1]), None), tmp_path / "a.npz", 3, seed=5
    )
    saved, env = np.load(tmp_path / "a.npz"), gymnasium.make("CartPole-v1")
    assert saved["env_id"] == "CartPole-v1" and saved["terminated"].sum() == 3 and "frames" not in saved
    for episode in range(3):
        assert np.array_equal(saved["obs"][saved["episode"] == episode][0], env.reset(seed=5 + episode)[0])
        assert returns[episode] == next(step for step in range(1, 99) if env.step(1)[2])


def test_record_keeps_frames_entries_and_info(tmp_path):
    record(own_envs.Walk(render_mode="rgb_array"), lambda _: (1, 1), tmp_path / "a.npz", 2, horizon=3)
    saved = np.load(tmp_path / "a.npz")
    assert saved["frames"].shape == (6, 64, 96, 3) and saved["observations/position"].shape == (6, 2)
    assert list(saved["truncated"]) == [False, False, True] * 2
    assert np.allclose(saved["info/distance"], -saved["reward"] - 0.01)


def test_record_names_a_wrong_action(tmp_path):
    with pytest.raises(ValueError, match="not an action in Discrete"):
        record("CartPole-v1", lambda _: [0.2, 0.8], tmp_path / "a.npz")


class Actor(nn.Module):
    def __init__(self, finish):
        super().__init__()
        self.layer, self.finish = nn.Linear(3, 1), finish
        self.log_std = nn.Parameter(torch.tensor([-0.5]))

    def forward(self, observation):
        mean = self.layer(observation)
        return self.finish(mean, self.log_std.expand_as(mean))


def normal(mean, log_std):
    return distributions.Normal(mean, log_std.exp())


def squashed(mean, log_std):
    return distributions.TransformedDistribution(normal(mean, log_std), distributions.TanhTransform())


@pytest.mark.parametrize(
    ("finish", "options", "head", "scaling"),
    [
        (lambda mean, _: mean, {}, "action", "clip"),
        (lambda mean, _: mean, {"scaling": "rescale"}, "action", "rescale"),
        (normal, {}, "gaussian", "clip"),
        (squashed, {}, "squashed-gaussian", "rescale"),
        (lambda *both: both, {"head": "squashed-gaussian"}, "squashed-gaussian", "rescale"),
    ],
)
def test_export_states_the_action_mapping(tmp_path, finish, options, head, scaling):
    actor, observation = Actor(finish), np.float32([[0.3, -1, 2]])
    export(actor, "Pendulum-v1", tmp_path / "a.onnx", **options)
    model = onnx.load(tmp_path / "a.onnx")
    onnx.checker.check_model(model)
    metadata = {entry.key.removeprefix("episcope."): entry.value for entry in model.metadata_props}
    assert metadata == {"env": "Pendulum-v1", "head": head, "scaling": scaling}
    mean, *log_std = ReferenceEvaluator(model).run(None, {"obs": observation})
    assert np.allclose(mean, actor.layer(torch.tensor(observation)).detach(), atol=1e-6)
    assert np.allclose(log_std, -0.5) and len(log_std) == (head != "action")
    assert actor.training and __file__.encode() not in model.SerializeToString()


@pytest.mark.parametrize(
    ("finish", "options", "why"),
    [
        (lambda *both: both, {}, "name the head"),
        (lambda *both: normal(*both).rsample(), {}, "draws random numbers"),
        (normal, {"head": "beta"}, "not 'beta'"),
        (normal, {"state": torch.ones(1, 2)}, "must start at zero"),
    ],
)
def test_export_refuses_to_guess(tmp_path, finish, options, why):
    with pytest.raises(ValueError, match=why):
        export(Actor(finish), "Pendulum-v1", tmp_path / "a.onnx", **options)


def heavier():
    env = gymnasium.make("Pendulum-v1")
    env.unwrapped.m = 2.0
    return env


def pendulum(*wrappers, **arguments):
    env = gymnasium.make("Pendulum-v1", **arguments)
    for wrap in wrappers:
        env = wrap(env)
    return env


@pytest.mark.parametrize(
    ("make", "label", "scaling"),
    [
        (lambda: pendulum(wrappers.RecordEpisodeStatistics, render_mode="rgb_array"), "Pendulum-v1", "clip"),
        (
            lambda: pendulum(g=14.0, max_episode_steps=50),
            "Pendulum-v1 with g=14.0 max_episode_steps=50",
            "clip",
        ),
        (heavier, "Pendulum-v1 with m=2.0", "clip"),
        (lambda: pendulum(wrappers.NormalizeObservation), "Pendulum-v1 with NormalizeObservation", "clip"),
        (lambda: pendulum(lambda env: wrappers.RescaleAction(env, -1, 1)), "Pendulum-v1", "rescale"),
        (
            lambda: pendulum(lambda env: wrappers.RescaleAction(env, 0, 1)),
            "Pendulum-v1 with RescaleAction",
            "clip",
        ),
    ],
)
def test_export_states_how_the_environment_was_changed(tmp_path, make, label, scaling):
    export(Actor(normal), make(), tmp_path / "a.onnx")
    metadata = {entry.key: entry.value for entry in onnx.load(tmp_path / "a.onnx").metadata_props}
    assert (metadata["episcope.env"], metadata["episcope.scaling"]) == (label, scaling)
