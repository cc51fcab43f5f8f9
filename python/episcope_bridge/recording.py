"""Plays any policy in Python, and saves the episodes for the page."""

import contextlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from .catalogue import OPEN_HORIZON
from .copies import Copy, Step
from .environments import make, name_of
from .errors import BridgeError
from .infos import Infos
from .spaces import Actions, Observations


def _action(output: Any, space: Actions) -> Any:
    # Stable-Baselines3's `predict` gives the action and a state.
    if isinstance(output, tuple) and len(output) == 2 and not np.isscalar(output[1]):
        output = output[0]
    action = np.asarray(output.detach().cpu() if hasattr(output, "detach") else output)
    if action.size != space.size or action.dtype.kind not in "biuf":
        raise BridgeError(f"the policy gave {output!r:.80}, which is not an action in {space.space}")
    return action.item() if space.kind == "Discrete" else action.reshape(space.space.shape)


class _Rows:
    """One row for each step. Frames wait in a file, since they soon outgrow memory."""

    def __init__(self, copy: Copy, frames: IO[bytes] | None) -> None:
        self._copy, self._frames = copy, frames
        self._entries = Observations(copy.env.observation_space).entries
        self._columns: dict[str, list[Any]] = defaultdict(list)
        self._steps: list[Step] = []
        self._frame_shapes: set[tuple[int, ...]] = set()

    def before_step(self, episode: int, observation: Any, action: Any) -> None:
        for entry in self._entries:
            key = f"observations/{entry.name}" if entry.path else "obs"
            self._columns[key].append(np.array(entry.of(observation)))
        self._columns["action"].append(np.array(action))
        self._columns["episode"].append(episode)
        if self._frames:
            frame = self._copy.frame()
            self._frame_shapes.add(frame.shape)
            self._frames.write(frame.tobytes())

    def after_step(self, step: Step) -> None:
        self._steps.append(
            step._replace(observation=None, reward=np.array(step.reward), info=dict(step.info))
        )

    def arrays(self) -> dict[str, Any]:
        infos = Infos.seen_in(self._steps, None)
        numbers = np.array([infos.numbers(step) for step in self._steps])
        names = [*infos.reward_names(), "success" if infos.success_keys else "", *infos.others]
        arrays = {
            **{key: np.array(column) for key, column in self._columns.items()},
            **{f"info/{name}": column for name, column in zip(names, numbers.T[1:], strict=True) if name},
            "reward": numbers[:, 0],
            "terminated": np.array([step.terminated for step in self._steps]),
            "truncated": np.array([step.truncated for step in self._steps]),
        }
        if self._frames:
            if len(self._frame_shapes) > 1:
                raise BridgeError("the frames differ in size; record with frames=False")
            self._frames.flush()
            shape = (len(self._steps), *self._frame_shapes.pop())
            arrays["frames"] = np.memmap(self._frames, np.uint8, "r", shape=shape)
        return arrays


def record(
    env: Any,
    policy: Callable[[Any], Any],
    path: str | os.PathLike[str],
    episodes: int = 10,
    *,
    seed: int = 0,
    horizon: int | None = None,
    frames: bool | None = None,
) -> list[float]:
    """Writes an `.npz` that the page opens, and gives the returns.

    `env` is an environment, or a name as on the command line. `policy` takes an observation and gives an
    action; if it has a `reset` method, that is called before each episode. Episode i is `reset(seed + i)`.
    Frames are saved if `frames` is true, or by default if the environment's `render_mode` is `rgb_array`.
    """
    if episodes < 1 or seed < 0 or (horizon is not None and horizon < 1):
        raise BridgeError("episodes and horizon must be at least 1, and seed at least 0")
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        copy = Copy(make(env, frames=bool(frames)) if isinstance(env, str) else env)
        if isinstance(env, str):
            stack.callback(copy.close)
        if frames is None:
            frames = getattr(copy.inner, "render_mode", None) == "rgb_array"
        rows = _Rows(copy, stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) if frames else None)
        space, name = Actions(copy.env.action_space), name_of(copy.env)
        usual_horizon = copy.lift_time_limit() or OPEN_HORIZON
        for episode in range(episodes):
            getattr(policy, "reset", lambda: None)()
            step = copy.reset(seed + episode)
            for left in reversed(range(horizon or usual_horizon)):
                action = _action(policy(step.observation), space)
                rows.before_step(episode, step.observation, action)
                step = copy.step(action)
                rows.after_step(step._replace(truncated=not step.terminated and (step.truncated or not left)))
                if step.terminated or step.truncated:
                    break
        arrays = rows.arrays()
        arrays.update({"env_id": name} if name else {})
        if space.kind == "Box":
            arrays |= {"action_low": space.space.low.ravel(), "action_high": space.space.high.ravel()}
        with path.open("wb") as file:
            np.savez(file, **arrays)
    return [float(total) for total in np.bincount(arrays["episode"], arrays["reward"])]
