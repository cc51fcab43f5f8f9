"""Finds out what an environment is like, by playing it at random."""

import hashlib
import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from .copies import Copy, Step, global_random_state
from .environments import Recipe
from .infos import Infos
from .spaces import Actions, Observations

SEED = 1
MOST_STEPS = 1000
MOST_SECONDS = 2.0
COMPARED_STEPS = 100


@dataclass(frozen=True)
class Findings:
    observations: Observations
    actions: Actions
    infos: Infos
    time_limit: int | None
    seconds_per_step: float
    uses_global_random: bool
    # The same seed and actions gave the same episode, in a used copy and in a new one.
    reproduces: bool
    # A copy is known to be undisturbed by another in its process.
    shares_process: bool
    frame_size: tuple[int, int] | None
    why_no_frames: str


def worn_copy(env: Any, keeps_global_random: bool) -> Copy:
    """One that has been reset once. In PyBullet, a first episode differs from a later one with its seed."""
    copy = Copy(env)
    copy.keeps_global_random = keeps_global_random
    copy.lift_time_limit()
    copy.reset(SEED)
    return copy


def _course(copy: Copy, actions: list[np.ndarray], other: Copy | None = None) -> bytes:
    """A digest of the episode that the actions give, while any `other` copy plays one of its own."""
    observations, space = Observations(copy.env.observation_space), Actions(copy.env.action_space)
    digest = hashlib.sha256()
    step, is_other_over = copy.reset(SEED), True
    for action in actions:
        digest.update(observations.as_bytes(step.observation))
        if other:
            theirs = other.reset(SEED + 1) if is_other_over else other.step(space.read(action))
            is_other_over = theirs.terminated or theirs.truncated
        step = copy.step(space.read(action))
        digest.update(np.asarray(step.reward, float).tobytes())
        if step.terminated or step.truncated:
            break
    return digest.digest()


def random_actions(space: Any) -> Iterator[np.ndarray]:
    """As rows, and always the same. The space itself may be one that training draws from."""
    space = deepcopy(space)
    space.seed(SEED)
    while True:
        yield np.ravel(space.sample() - getattr(space, "start", 0)).astype("<f4")


def signature(copy: Copy) -> bytes:
    """The same for copies that behave alike, and empty for one that does not repeat itself."""
    actions = list(islice(random_actions(copy.env.action_space), COMPARED_STEPS))
    course = _course(copy, actions)
    return course if _course(copy, actions) == course else b""


def _random_episode(copy: Copy, space: Actions, limit: int) -> tuple[list[Step], list[np.ndarray], float]:
    """The steps without their observations, the actions as rows, and the time that a step takes."""
    rows = random_actions(space.space)
    steps = [copy.reset(SEED)._replace(observation=None)]
    actions: list[np.ndarray] = []
    times: list[float] = []
    while (
        len(actions) < limit
        and sum(times) < MOST_SECONDS
        and not (steps[-1].terminated or steps[-1].truncated)
    ):
        actions.append(next(rows))
        started = time.perf_counter()
        step = copy.step(space.read(actions[-1]))
        times.append(time.perf_counter() - started)
        steps.append(step._replace(observation=None, info=dict(step.info)))
    return steps, actions, float(np.median(times))


def _draws_globally(copy: Copy, space: Actions, actions: list[np.ndarray]) -> bool:
    def state() -> tuple[object, bytes, int]:
        python, numpy = global_random_state()
        return python, numpy[1].tobytes(), numpy[2]

    copy.reset(SEED)
    before = state()
    for action in actions:
        step = copy.step(space.read(action))
        if step.terminated or step.truncated:
            break
    return state() != before


def _frame_size(copy: Copy) -> tuple[tuple[int, int] | None, str]:
    copy.reset(SEED)
    try:
        height, width, _ = copy.frame().shape
    except Exception as error:
        return None, str(error) or type(error).__name__
    return (width, height), ""


def try_out(recipe: Recipe, copy: Copy, success_key: str | None) -> Findings:
    """`copy` is a new one of the recipe."""
    time_limit, space = copy.lift_time_limit(), Actions(copy.env.action_space)
    observations = Observations(copy.env.observation_space)
    steps, actions, seconds = _random_episode(copy, space, min(time_limit or MOST_STEPS, MOST_STEPS))
    actions = actions[: max(5, min(COMPARED_STEPS, int(MOST_SECONDS / 8 / max(seconds, 1e-6))))]
    copy.keeps_global_random = _draws_globally(copy, space, actions)
    course = _course(copy, actions)
    repeats = _course(copy, actions) == course
    frame_size, why_no_frames = _frame_size(copy) if recipe.frames else (None, "")

    reproduces, shares_process = repeats, False
    if not recipe.is_single:
        second = worn_copy(recipe.make(), copy.keeps_global_random)
        reproduces = repeats and _course(second, actions) == course
        shares_process = repeats and _course(copy, actions, second) == course
        second.close()
    return Findings(
        observations,
        space,
        Infos.seen_in(steps, success_key),
        time_limit,
        seconds,
        copy.keeps_global_random,
        reproduces,
        shares_process,
        frame_size,
        why_no_frames,
    )
