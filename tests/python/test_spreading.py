"""Executors and a real Ray on this machine, against one process."""

import _thread
import functools
import multiprocessing
import os
import shutil
import tempfile
import threading
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import pytest

import episcope
from tests.python.support import CARTPOLE, EXAMPLES, PENDULUM, timeless
from tests.python.workers import Fatal

SUITE = {"policy": EXAMPLES / "mazes", "env": "MultiGrid-Maze-v0", "episodes": 9, "horizon": 20}


@pytest.fixture(scope="module")
def alone():
    return timeless(episcope.evaluate(**SUITE).json)


def processes():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


class Counting(ThreadPoolExecutor):
    """Loses the parts whose numbers it is given."""

    def __init__(self, lost=()):
        super().__init__(1)
        self.lost, self.parts, self.episodes = lost, 0, 0

    def submit(self, play, work, first, count):
        self.parts += 1
        if self.parts in self.lost:
            (future := Future()).set_exception(ConnectionError("the node has gone"))
            return future
        self.episodes += count
        return super().submit(play, work, first, count)


def test_processes_give_the_same_json(alone):
    from stable_baselines3 import PPO

    others = [
        {"policy": PENDULUM, "episodes": 21, "horizon": 30, "stochastic": True, "compare_actions": True},
        {"policy": EXAMPLES / "navigation", "episodes": 9, "horizon": 10, "retest": True},
        {"policy": EXAMPLES / "q-learning_FrozenLake-v1.pkl", "episodes": 30},
        {
            "policy": PPO.load(CARTPOLE),
            "env": lambda: gym.make("CartPole-v1", max_episode_steps=9),
            "episodes": 9,
        },
    ]
    with processes() as executor:
        assert timeless(episcope.evaluate(**SUITE, executor=executor).json) == alone
        for arguments in others:
            spread = episcope.evaluate(**arguments, executor=executor)
            assert timeless(spread.json) == timeless(episcope.evaluate(**arguments).json)


def test_an_environment_that_arrives_changed_is_refused():
    lander = gym.make("LunarLander-v3")
    lander.unwrapped.gravity = -3.0
    with processes() as executor, pytest.raises(episcope.EpiscopeError, match="behaves otherwise"):
        episcope.evaluate(EXAMPLES / "ppo_LunarLander-v3.zip", lander, episodes=4, executor=executor)


def test_a_lost_part_is_played_again_but_not_for_ever(alone):
    with Counting(lost=(2, 3, 6)) as executor:
        assert timeless(episcope.evaluate(**SUITE, executor=executor).json) == alone
    with Counting(lost=range(100)) as executor, pytest.raises(episcope.EpiscopeError, match="node has gone"):
        episcope.evaluate(**SUITE, executor=executor)


def survives_a_killed_worker(folder, **spreading):
    env = functools.partial(Fatal, folder / "killed", os.getpid())
    result = episcope.evaluate(CARTPOLE, env, episodes=24, stochastic=True, frame_skip=4, **spreading)
    assert int((folder / "killed").read_text()) != os.getpid() and len(set(result.lengths)) > 2
    assert timeless(result.json) == timeless(
        episcope.evaluate(CARTPOLE, env, episodes=24, stochastic=True, frame_skip=4).json
    )


def test_a_pool_that_breaks_costs_nothing(tmp_path):
    with processes() as executor, pytest.warns(episcope.EpiscopeWarning, match="lost a worker"):
        survives_a_killed_worker(tmp_path, executor=executor)


def test_an_interrupted_suite_resumes_from_its_finished_trials(alone, tmp_path):
    def interrupt(done, _total):
        if done >= 2 * SUITE["episodes"]:
            raise KeyboardInterrupt

    with Counting() as executor, pytest.raises(KeyboardInterrupt):
        episcope.evaluate(**SUITE, executor=executor, resume=tmp_path, progress=interrupt)
    finished = sorted(tmp_path.iterdir())
    assert len(finished) == 2
    with Counting() as executor:
        assert timeless(episcope.evaluate(**SUITE, executor=executor, resume=tmp_path).json) == alone
    assert executor.episodes == 4 * SUITE["episodes"]
    finished[0].write_bytes(finished[0].read_bytes()[:-1] + b"\xff")
    assert timeless(episcope.evaluate(**SUITE, resume=tmp_path).json) == alone


def test_an_interruption_stops_the_parts_that_threads_are_playing():
    steps = []

    class Endless(gym.Wrapper):
        def step(self, action):
            if threading.current_thread() is not threading.main_thread():
                steps.append(action)
                if len(steps) == 10:
                    _thread.interrupt_main()
            return super().step(action)

    with ThreadPoolExecutor(1) as executor, pytest.raises(KeyboardInterrupt):
        episcope.evaluate(
            PENDULUM, lambda: Endless(gym.make("Pendulum-v1")), episodes=4000, executor=executor
        )
    # One part has 200,000.
    assert len(steps) < 100_000


def test_only_the_very_same_trial_is_resumed(tmp_path):
    from stable_baselines3 import PPO

    def episodes_played(policy, env="Pendulum-v1", **options):
        with Counting() as executor:
            episcope.evaluate(
                policy, env, episodes=4, horizon=5, executor=executor, resume=tmp_path / "kept", **options
            )
        return executor.episodes

    path, model = shutil.copy(PENDULUM, tmp_path), PPO("MlpPolicy", "Pendulum-v1")
    assert [episodes_played(policy) for policy in (path, path, model, model)] == [4, 0, 4, 0]
    assert episodes_played(path, seed=1) == episodes_played(path, action_noise=0.1) == 4
    shutil.copy(EXAMPLES / "sac_early_Pendulum-v1.onnx", path)
    model.policy.action_net.bias.data += 1
    assert episodes_played(path) == episodes_played(model) == 4
    gravities = [episodes_played(path, lambda g=g: gym.make("Pendulum-v1", g=g)) for g in (5.0, 5.0, 6.0)]
    assert gravities == [4, 0, 4]


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Without this file Ray asks cloud metadata addresses where it runs, even with no statistics to send.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("HOME", str(tmp_path))
    # Ray then keeps to loopback, and does not look for this machine's outer address.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    import ray

    # The paths of its sockets must be short.
    with tempfile.TemporaryDirectory() as folder:
        ray.init(
            "local",
            num_cpus=2,
            include_dashboard=False,
            object_store_memory=100 << 20,
            _node_ip_address="127.0.0.1",
            _temp_dir=folder,
        )
        try:
            yield ray
        finally:
            ray.shutdown()


def test_ray_gives_the_same_json_though_a_worker_is_killed(cluster, alone, tmp_path):
    assert [node["NodeManagerAddress"] for node in cluster.nodes()] == ["127.0.0.1"]
    assert timeless(episcope.evaluate(**SUITE, ray=True).json) == alone
    survives_a_killed_worker(tmp_path, ray=True)
