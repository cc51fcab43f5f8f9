"""The commands. Each takes every flag of the command line as an argument, with `_` for `-`."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from ._results import Evaluation, Inspection, Kept, Outcome, Report, Searches
from ._running import Command, named

if TYPE_CHECKING:
    import gymnasium
    import torch
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.vec_env import VecEnv, VecNormalize

AnyPath: TypeAlias = str | os.PathLike[str]
Policy: TypeAlias = "AnyPath | BaseAlgorithm | torch.nn.Module"
Policies: TypeAlias = "Policy | Sequence[Policy] | Mapping[str, Policy]"
Environment: TypeAlias = "str | gymnasium.Env[Any, Any] | VecEnv | Callable[[], gymnasium.Env[Any, Any]]"
Environments: TypeAlias = "Environment | Sequence[Environment] | None"
Statistics: TypeAlias = "AnyPath | VecNormalize | None"
Progress: TypeAlias = bool | Callable[[int, int], object] | None


def evaluate(
    policy: Policies,
    env: Environments = None,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    vecnormalize: Statistics = None,
    state: Any = None,
    executor: Executor | None = None,
    ray: bool = False,
    resume: AnyPath | None = None,
    progress: Progress = None,
    **options: Any,
) -> Evaluation:
    """Runs each policy on each environment. Episode `i` of 1,000 by default is `reset(seed=seed + i)`.

    Args:
        policy: A file, a folder of runs, a Stable-Baselines3 model or a torch module. Or a list of them, or a
            dictionary that names live ones.
        env: An id, an environment, a `VecEnv`, a function that makes an environment, or a list of these.
            By default each policy's own.
        vecnormalize: Observation statistics, if they are not the model's own or beside its file.
        state: The zeros with which a recurrent module starts, as in `episcope_bridge.export`.
        executor: Plays the episodes in parts, with the same result.
        ray: Does so on the cluster that Ray is connected to.
        resume: A folder that keeps each finished trial, which a later call then does not play again.
        progress: Whether to show a bar, or a function that gets the episodes done and those in all. By
            default a bar shows in a terminal or a notebook.
        options: Any other flag of `episcope eval`, such as `stochastic=True` or `frame_stack=4`.

    Raises:
        QuestionError: If something that changes a score is not known. It names the argument to give.
        EpiscopeError: If a policy fails. Its `result` has the others.
    """
    options = {"episodes": episodes, "seed": seed, "vecnormalize": vecnormalize, **options}
    answer = Command("eval", policy, env, options, state, executor, ray, resume, progress).run()
    return cast(Evaluation, answer.checked(answer.json and Evaluation(answer.json, answer.kept)))


def stress(
    policy: Policies,
    env: Environments = None,
    *,
    budget: int | None = None,
    seed: int | None = None,
    vecnormalize: Statistics = None,
    state: Any = None,
    progress: Progress = None,
    **options: Any,
) -> Searches:
    """Estimates how often each policy fails under disturbances, such as `push=1.2`, within `budget` episodes.

    The arguments are as for `evaluate`, and `options` are the flags of `episcope stress`.
    """
    options = {"budget": budget, "seed": seed, "vecnormalize": vecnormalize, **options}
    answer = Command("stress", policy, env, options, state, progress=progress).run()
    return cast(Searches, answer.checked(answer.json and Searches(answer.json, answer.kept)))


def _inspected(paths: list[Path], options: dict[str, Any]) -> Kept:
    return Command("inspect", paths, options=options | {"save": None}).run().kept


def inspect(paths: AnyPath | Sequence[AnyPath], **options: Any) -> Inspection:
    """Summarises saved rollouts and training logs. `options` are the flags of `episcope inspect`."""
    again = functools.partial(_inspected, [Path(path).absolute() for _, path in named(paths)], options)
    answer = Command("inspect", paths, options=options, keeps=False).run()
    return cast(Inspection, answer.checked(answer.json and Inspection(answer.json, again)))


def report(
    sources: "Policies | Outcome",
    out: AnyPath,
    *,
    env: Environments = None,
    state: Any = None,
    executor: Executor | None = None,
    ray: bool = False,
    resume: AnyPath | None = None,
    progress: Progress = None,
    **options: Any,
) -> Report:
    """Writes tables, figures and `report.html` into the folder `out`.

    `sources` are policies, logs and folders of runs, or one result, which is then not run again. The other
    arguments are as for `evaluate`, and `options` are the flags of `episcope report`.
    """
    command = Command(
        "report", sources, env, {"out": out, **options}, state, executor, ray, resume, progress, False
    )
    answer = command.run()
    return cast(Report, answer.checked(Report(Path(out), [Path(out, name) for name in answer.written])))


def run(
    command: str, sources: Policies, env: Environments = None, *, progress: Progress = None, **options: Any
) -> dict[str, Any]:
    """Gives the JSON of any other command, such as `portrait`, `examine`, `stats` or `check`."""
    answer = Command(command, sources, env, options, progress=progress, keeps=False).run()
    return cast(dict[str, Any], answer.checked(answer.json))
