"""What the page is told about each environment, and what a subprocess needs in order to make it."""

import contextlib
import dataclasses
import importlib.metadata
import inspect
import math
import os
import platform
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import arguments, nethack, wire
from .copies import Copy
from .environments import Recipe
from .errors import BridgeError
from .infos import Infos
from .spaces import Actions, Observations
from .trial import Findings, try_out, worn_copy

# For an environment that states no limit. It is expected to end its own episodes.
OPEN_HORIZON = 100_000
LONGEST_HORIZON = 1_000_000
# A message costs about this much, so a further process is worth it only for as much stepping.
SECONDS_PER_PROCESS = 4e-4
SIMULATORS = ("gymnasium", "gym", "nle", "minihack", "pybullet", "mujoco", "Box2D", "ale_py")


@dataclass(frozen=True)
class Description:
    """As `crates/envs/src/bridged.rs` reads it."""

    name: str
    encoded_spaces: bytes
    horizon: int = OPEN_HORIZON
    step_seconds: float = 1.0
    action_labels: Sequence[str] = ()
    reward_names: Sequence[str] = ()
    reports_success: bool = False
    info_names: Sequence[str] = ()
    is_maze: bool = False
    frame_size: tuple[int, int] = (0, 0)
    reproduces: bool = True
    copies: int = 1
    copies_per_process: int = 1
    arguments: dict[str, str] = field(default_factory=dict)
    takes_any_argument: bool = False
    fixed_arguments: Sequence[str] = ()
    given_arguments: Sequence[str] = ()
    sub_tasks: int = 0
    made_with: dict[str, str] = field(default_factory=dict)
    solved_at: Sequence[float] = ()

    def encode(self) -> bytes:
        fields = [
            wire.text(self.name),
            self.encoded_spaces,
            wire.number(self.horizon),
            wire.real(self.step_seconds),
            wire.items(self.action_labels, wire.text),
            wire.items(self.reward_names, wire.text),
            wire.number(self.reports_success),
            wire.items(self.info_names, wire.text),
            wire.number(self.is_maze),
            *map(wire.number, self.frame_size),
            wire.number(self.reproduces),
            wire.number(self.copies),
            wire.number(self.copies_per_process),
            wire.pairs(self.arguments),
            wire.number(self.takes_any_argument),
            wire.items(self.fixed_arguments, wire.text),
            wire.items(self.given_arguments, wire.text),
            wire.number(self.sub_tasks),
            wire.pairs(self.made_with),
            wire.items(self.solved_at, wire.real),
        ]
        return b"".join(fields)


def listing(descriptions: Sequence[Description]) -> bytes:
    """The reply to a request for the list of environments."""
    return wire.OK + wire.items(descriptions, Description.encode)


@dataclass(frozen=True)
class Served:
    name: str
    recipe: Recipe
    offer: arguments.Offer
    infos: Infos
    uses_global_random: bool
    copies_per_process: int
    shares_process: bool
    has_frames: bool
    encoded_spaces: bytes
    description: Description
    summary: str

    def copy(self, settings: str) -> Copy:
        copy = worn_copy(self.recipe.make(self.offer.read(settings)), self.uses_global_random)
        spaces = Observations(copy.env.observation_space).encode() + Actions(copy.env.action_space).encode()
        if spaces != self.encoded_spaces:
            copy.close()
            raise BridgeError(
                f"the arguments {settings:.200} change the spaces of {self.name}; "
                "give them to the bridge with --kwargs or --variant"
            )
        return copy


def _offer(recipe: Recipe, fixed: Mapping[str, Any]) -> arguments.Offer:
    named, takes_any = recipe.parameters()
    preset = nethack.preset() if recipe.has_minihack_preset() else {}
    return arguments.Offer({**named, **recipe.arguments}, takes_any, (*arguments.WITHHELD, *preset, *fixed))


def _packages(env: Any) -> list[str]:
    """Those that define the environment, and the simulators that its modules import."""
    modules = [sys.modules[base.__module__] for base in type(env).__mro__ if base.__module__ in sys.modules]
    imported = [value for module in modules for value in vars(module).values() if inspect.ismodule(value)]
    owners, used = ([one.__name__.partition(".")[0] for one in group] for group in (modules, imported))
    return list(dict.fromkeys(owners + [name for name in SIMULATORS if name in used]))


def _facts(recipe: Recipe, copy: Copy) -> dict[str, str]:
    facts = {"Python": platform.python_version()}
    for package in _packages(copy.inner):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            facts[package] = importlib.metadata.version(package)
    if recipe.has_minihack_preset():
        facts["Preset"] = "minihack"
    if recipe.arguments:
        facts["Arguments"] = arguments.shareable(recipe.arguments)
    return facts


def _solved_at(recipe: Recipe, copy: Copy) -> list[float]:
    """The registered `reward_threshold`, if there is one. It is not for the task with other arguments."""
    threshold = getattr(getattr(copy.inner, "spec", None), "reward_threshold", None)
    return [float(threshold)] if isinstance(threshold, (int, float)) and not recipe.may_be_changed() else []


def _action_labels(copy: Copy) -> list[str]:
    if copy.is_nethack:
        return nethack.action_labels(copy.inner)
    meanings = copy.inner.get_action_meanings() if hasattr(copy.inner, "get_action_meanings") else ()
    return [str(meaning) for meaning in meanings]


def _step_seconds(copy: Copy) -> float:
    metadata = getattr(copy.env, "metadata", {})
    rate = metadata.get("render_fps") or metadata.get("video.frames_per_second") or 30
    return 0.15 if copy.is_nethack else 1 / float(rate)


def _copies_per_process(found: Findings, copies: int, processes: int | None) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    useful = min(cores, math.ceil(copies * found.seconds_per_step / SECONDS_PER_PROCESS))
    return math.ceil(copies / (processes or (max(useful, 1) if found.shares_process else copies)))


def _summary(found: Findings, copies: int, per_process: int) -> str:
    processes = math.ceil(copies / per_process)
    lines = [f"{copies} copies in {processes} process{'' if processes == 1 else 'es'}"]
    if found.why_no_frames:
        lines.append(f"no pictures: {found.why_no_frames}")
    if not found.reproduces:
        lines.append("the same seed and actions do not give the same episode")
    return "; ".join(lines)


def describe(
    recipe: Recipe,
    *,
    variant: Mapping[str, Any] | None = None,
    copies: int = 16,
    processes: int | None = None,
    success_key: str | None = None,
) -> Served:
    """The page may change the arguments in `variant`, but not the recipe's own."""
    fixed = recipe.arguments
    recipe = dataclasses.replace(recipe, arguments={**(variant or {}), **fixed})
    copy, offer = Copy(recipe.make()), _offer(recipe, fixed)
    found = try_out(recipe, copy, success_key)
    per_process = _copies_per_process(found, copies, processes)
    spaces = found.observations.encode() + found.actions.encode()
    defaults = {
        name: arguments.spell(value) if arguments.is_plain(value) else ""
        for name, value in offer.defaults.items()
        if offer.allows(name)
    }
    description = Description(
        name=recipe.name(),
        encoded_spaces=spaces,
        horizon=min(found.time_limit or OPEN_HORIZON, LONGEST_HORIZON),
        step_seconds=_step_seconds(copy),
        action_labels=_action_labels(copy),
        reward_names=found.infos.reward_names(),
        reports_success=bool(found.infos.success_keys),
        info_names=found.infos.others,
        is_maze=copy.is_nethack,
        frame_size=found.frame_size or (0, 0),
        reproduces=found.reproduces,
        copies=copies,
        copies_per_process=per_process,
        arguments=defaults,
        takes_any_argument=offer.takes_any,
        fixed_arguments=offer.fixed,
        given_arguments=list(recipe.arguments),
        sub_tasks=found.infos.reward_vector if offer.allows(arguments.SUBTASK) else 0,
        made_with=_facts(recipe, copy),
        solved_at=_solved_at(recipe, copy),
    )
    copy.close()
    # The defaults may be objects that cannot be sent to a subprocess.
    offer = dataclasses.replace(offer, defaults=defaults)
    return Served(
        recipe.name(),
        recipe,
        offer,
        found.infos,
        found.uses_global_random,
        per_process,
        found.shares_process,
        found.frame_size is not None,
        spaces,
        description,
        _summary(found, copies, per_process),
    )
