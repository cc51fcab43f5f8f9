"""What a subprocess answers, against the same environments played directly."""

import random

import gymnasium
import numpy as np
import pytest

from episcope_bridge import arguments, make, wire
from episcope_bridge.errors import BridgeError
from episcope_bridge.lanes import RUNNING, TERMINATED, TRUNCATED
from episcope_bridge.session import IDLE, PLAY_BACK, RECORD, RESET, STEP
from tests.bridge import own_envs
from tests.bridge.support import moments, moving, opening, refusal, session_of

OWN = "tests.bridge.own_envs"


def episode(session, seed, action, steps):
    replies = [session.answer(moving([RESET], [seed], action))]
    return [
        moments(reply)
        for reply in replies + [session.answer(moving([STEP], [], action)) for _ in range(steps)]
    ]


def test_a_batch_holds_each_copy_that_moved(tmp_path):
    session, _ = session_of("Pendulum-v1", tmp_path, processes=1)
    session.answer(opening("Pendulum-v1:g=3", 3))
    session.answer(moving([RESET, IDLE, RESET], [7, 2**40], [0, 0, 0]))
    ends, numbers, observations = moments(session.answer(moving([STEP, RESET, STEP], [5], [1.5, 0, -1])))
    env = gymnasium.make("Pendulum-v1", g=3)
    assert ends == [RUNNING] * 3 and np.array_equal(observations[1], env.reset(seed=5)[0])
    for row, seed, torque in (0, 7, 1.5), (2, 2**40, -1):
        env.reset(seed=seed)
        observation, reward, *_ = env.step(np.float32([torque]))
        assert np.array_equal(observations[row], observation) and numbers[row, 0] == reward


def test_a_dictionary_is_flat_and_info_follows_the_reward(tmp_path):
    session, served = session_of(f"{OWN}:Walk", tmp_path)
    session.answer(opening(served.name))
    ends, numbers, observations = episode(session, 3, [1, 1], 8)[-1]
    env = own_envs.Walk()
    env.reset(seed=3)
    observation, reward, _, _, info = [env.step(np.array([1, 1])) for _ in range(8)][-1]
    assert ends == [TRUNCATED] and list(observations[0]) == [observation["phase"], *observation["position"]]
    assert list(numbers[0]) == [reward, info["reward_time"], info["is_success"], info["distance"]]


class Ancient:
    """The interface of Gym before 0.22: `seed`, a bare observation, four results and a mode of rendering."""

    observation_space, action_space = gymnasium.spaces.Discrete(100), gymnasium.spaces.Discrete(2, start=5)

    def seed(self, seed):
        self.value = seed

    def reset(self):
        return self.value

    def step(self, action):
        return action, 1, True, {"TimeLimit.truncated": action == 6}

    def render(self, mode="human"):
        return np.ones((2, 3, 4)) if mode == "rgb_array" else None


@pytest.mark.parametrize(("action", "end"), [(0, TERMINATED), (1, TRUNCATED)])
def test_the_old_interface(tmp_path, action, end):
    session, served = session_of(f"{__name__}:Ancient", tmp_path)
    session.answer(opening(served.name))
    start, last = episode(session, 42, [action], 1)
    assert served.has_frames and start[2][0, 0] == 42 and (last[0], last[2][0, 0]) == ([end], 5 + action)


def test_copies_do_not_share_the_global_generator(tmp_path):
    session, served = session_of(f"{OWN}:GloballyRandom", tmp_path, processes=1)
    session.answer(opening(served.name, 2))
    session.answer(moving([RESET, RESET], [3, 4], [1] * 4))
    together = [moments(session.answer(moving([STEP, STEP], [], [1] * 4)))[1][0, 0] for _ in range(3)]
    env = own_envs.GloballyRandom()
    np.random.seed(3)
    env.reset(seed=3)
    assert together == [env.step(np.array([1, 1]))[1] for _ in range(3)]


def test_copies_that_disturb_each_other_get_a_process_each(tmp_path):
    assert session_of(f"{OWN}:Solitary", tmp_path)[1].copies_per_process == 1
    assert session_of(f"{OWN}:Walk", tmp_path)[1].shares_process


def test_an_exception_comes_with_its_seed_and_the_environment_s_part_of_the_traceback(tmp_path):
    session, served = session_of(f"{OWN}:Faulty", tmp_path)
    session.answer(opening(served.name))
    session.answer(moving([RESET], [40], [0, 0]))
    message = refusal(session.answer(moving([STEP], [], [0, 0])))
    assert "(seed 40)" in message and 'own_envs.py", line' in message and "session.py" not in message


def test_arguments_that_change_the_spaces_are_refused(tmp_path):
    session, _ = session_of("LunarLander-v3", tmp_path)
    assert "change the spaces" in refusal(session.answer(opening("LunarLander-v3:continuous=true")))


def test_a_tape_plays_back_what_cannot_be_reproduced(tmp_path):
    session, served = session_of(f"{OWN}:Restless", tmp_path)

    def rewards(taping):
        session.answer(opening(served.name, taping=taping))
        return [numbers[0, 0] for _, numbers, _ in episode(session, 3, [1, 1], 4)]

    assert "do not give the same episode" in served.summary
    assert rewards(RECORD) == rewards(PLAY_BACK) != rewards(RECORD)
    rewards(PLAY_BACK)
    assert "incomplete" in refusal(session.answer(moving([STEP], [], [1, 1])))


def test_tapes_stop_at_their_limit(tmp_path):
    session, served = session_of(f"{OWN}:Walk", tmp_path, most_bytes=100)
    session.answer(opening(served.name, taping=RECORD))
    assert "--record-limit" in refusal(session.answer(moving([RESET], [0], [0, 0])))


def test_any_message_gets_a_reply(tmp_path):
    session, served = session_of(f"{OWN}:Walk", tmp_path)
    rng, valid = random.Random(0), [opening(served.name, 2), moving([RESET, STEP], [1], [0] * 4)]
    for _ in range(3000):
        message = bytearray(rng.choice(valid))
        for _ in range(rng.randrange(3)):
            message[rng.randrange(len(message))] = rng.choice([rng.randrange(6), rng.randrange(256)])
        reply = session.answer(bytes(message[: rng.choice([None, None, rng.randrange(len(message))])]))
        assert reply[:1] in (wire.OK, wire.FAILED)


def test_the_minihack_preset():
    env = make("MiniHack-Room-5x5-v0")
    moves = ["N", "E", "S", "W", "NE", "SE", "SW", "NW"]
    assert [action.name for action in env.unwrapped.actions] == [*moves, "OPEN", "KICK"]
    assert set(env.reset()[0]) == {"glyphs", "blstats"}
    assert make("MiniHack-Room-5x5-v0", preset="none").action_space.n == 8


def test_arguments_as_people_type_them():
    words = ["a=1", "b=True", "c=text", "d=[1, 2]", '{"e": null}', "{'f': 0.5}", "g=x=y"]
    assert arguments.parse(words) == {
        "a": 1,
        "b": True,
        "c": "text",
        "d": [1, 2],
        "e": None,
        "f": 0.5,
        "g": "x=y",
    }
    rng = random.Random(0)
    for _ in range(2000):
        try:
            assert isinstance(arguments.parse(["".join(rng.choices("a=1{}[]'\":,-\0 ", k=6))]), dict)
        except BridgeError as error:
            assert "--kwargs takes" in str(error)


def test_paths_and_secrets_stay_out_of_results():
    given = {"size": 3, "mode": "hard", "level": "maps/a.des", "api_key": "abc"}
    assert arguments.shareable(given) == "size=3, mode='hard', level=…, api_key=…"
