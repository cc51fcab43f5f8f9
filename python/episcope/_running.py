"""Runs one command on whatever the caller has given."""

import concurrent.futures
import contextlib
import itertools
import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from . import _native
from ._calls import Exchange, Output, Progress, finish
from ._environments import Environments
from ._errors import EpiscopeError, QuestionError, warn
from ._handover import Handover, is_live, is_model, statistics_of
from ._live import is_kind
from ._options import asking, in_arguments, words_of
from ._results import Kept, Outcome
from ._spreading import RayExecutor, Spread

# The engine looks for a policy's settings and environment in the folders above it, so these are empty ones.
NESTING = "_/_/_/_"
USUAL_WORDS = r"vecnormalize|normali[sz]ation|normalizer?|statistics|obsrms|stats"


def named(given: Any) -> list[tuple[str | None, Any]]:
    """One thing, a list of them, or a dictionary that gives live policies their names."""
    if isinstance(given, Mapping):
        return [(str(name), one) for name, one in given.items()]
    return [(None, one) for one in (given if isinstance(given, (list, tuple)) else [given])]


class Answer(NamedTuple):
    json: dict[str, Any] | None
    kept: Kept
    status: int
    warnings: list[str]
    errors: list[str]
    questions: list[dict[str, Any]]
    written: list[str]

    def checked(self, result: Any) -> Any:
        """Gives the result, unless anything has failed or asks."""
        for warning in self.warnings:
            warn(warning)
        if self.status != 1:
            return result
        error = (
            asking(self.questions, self.errors) if self.questions else EpiscopeError("\n".join(self.errors))
        )
        error.result = result if self.json else None
        raise error


@dataclass
class Command:
    name: str
    policies: Any
    env: Any = None
    options: dict[str, Any] = field(default_factory=dict)
    state: Any = None
    executor: concurrent.futures.Executor | None = None
    ray: bool = False
    resume: str | os.PathLike[str] | None = None
    progress: bool | Callable[[int, int], object] | None = None
    keeps: bool = True

    def run(self) -> Answer:
        words_of(self.name, self.options)
        if self.executor and self.ray:
            raise TypeError("give either executor or ray, not both")
        given = named(self.policies)
        if not given:
            raise ValueError("there is nothing to run; give a path or a policy")
        environments = self.env if isinstance(self.env, Environments) else self._environments(given)
        with contextlib.ExitStack() as stack:
            # Resolved, and so the same in the engine's messages.
            self._folder = (
                Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="episcope-"))).resolve() / NESTING
            )
            self._folder.mkdir(parents=True)
            options = self.options | ({"env": environments.ids} if environments.ids else {})
            paths = self._paths(given, environments, options)
            earlier = [one._keep().catalogue for _, one in given if isinstance(one, Outcome)]
            catalogue = next(filter(None, [environments.catalogue, *earlier]), b"")
            progress = stack.enter_context(contextlib.closing(Progress(self.progress)))
            exchange = stack.enter_context(environments.running())
            try:
                if self.executor or self.ray or self.resume:
                    output = self._spread(stack, environments, catalogue, options, paths, exchange, progress)
                else:
                    words = [self.name, *words_of(self.name, options), "--", *paths]
                    output = finish(_native.run(catalogue, words, self.keeps, False), exchange, progress)
            except EpiscopeError as error:
                raise EpiscopeError(in_arguments(self.name, str(error))) from error.__cause__
        return self._answer(output, catalogue)

    def _environments(self, given: list[tuple[str | None, Any]]) -> Environments:
        own = [one.get_env() for _, one in given if is_model(one) and one.get_env() is not None]
        if self.env is not None or not own:
            return Environments.of(self.env)
        found = [Environments.of(env, in_training=env) for env in own]
        if any(one.ids != found[0].ids or (one.served and len(own) > 1) for one in found):
            raise QuestionError(
                "The models have environments of their own. Which shall they run on?\n  env=...", "env"
            )
        # Each model has its statistics itself.
        found[0].statistics.clear()
        return found[0]

    def _paths(
        self, given: list[tuple[str | None, Any]], environments: Environments, options: dict[str, Any]
    ) -> list[str]:
        """Writes what is live. Statistics for files go into `options`."""
        stated, paths = options.get("vecnormalize"), []
        names: set[str] = set()
        is_settled = stated is not None or options.get("normalize") is False
        lent = stated if is_kind(stated, "VecNormalize") else None
        for name, one in given:
            if isinstance(one, (str, os.PathLike)):
                if name is not None:
                    raise TypeError("a file keeps its own name; a dictionary names only live policies")
                paths.append(os.fsdecode(one))
                lent = lent if is_settled else statistics_of(one, environments)
                continue
            stem = self._folder / _free_name(name or type(one).__name__.lower(), names)
            if isinstance(one, Outcome):
                paths.append(f"{stem}.episcope")
                Path(paths[-1]).write_bytes(one._keep().file())
            elif is_live(one):
                statistics = (
                    (stated if stated is lent else None) if is_settled else statistics_of(one, environments)
                )
                paths += map(str, Handover(one, stem, environments, statistics, options, self.state).files())
            else:
                raise TypeError(
                    f"a policy is a path, a Stable-Baselines3 model or a torch module, not {one!r:.80}"
                )
        if lent is not None:
            options["vecnormalize"] = None
            if not all(is_live(one) for _, one in given):
                options["vecnormalize"] = self._folder.parent / "vecnormalize.pkl"
                lent.save(str(options["vecnormalize"]))
        return paths

    def _portable(self, text: str) -> str:
        """Without the temporary folder, whether the text is plain or JSON."""
        for folder in (self._folder, self._folder.parent):
            prefix = f"{folder.as_posix()}/"
            text = text.replace(prefix, "").replace(json.dumps(prefix, ensure_ascii=False)[1:-1], "")
        return text

    def _spread(
        self,
        stack: contextlib.ExitStack,
        environments: Environments,
        catalogue: bytes,
        options: dict[str, Any],
        paths: list[str],
        exchange: Exchange,
        progress: Progress,
    ) -> Output:
        # Auto would choose by this machine's GPU.
        options = options | {"backend": options.get("backend") or "cpu", "workers": None}
        words = [self.name, *words_of(self.name, options), "--", *paths]
        executor = stack.enter_context(RayExecutor()) if self.ray else self.executor
        folder = Path(self.resume) if self.resume else None
        spread = Spread(executor, self.options.get("workers"), folder, environments, self._portable, progress)
        stack.callback(spread.close)
        trials: list[_native.Trial] = []

        def note(trial: _native.Trial) -> bytes:
            trials.append(trial)
            return b""

        finish(_native.run(catalogue, words, False, True), exchange, on_trial=note)
        spread.play(trials)
        return finish(_native.run(catalogue, words, self.keeps, True), exchange, on_trial=spread.reply)

    def _answer(self, output: Output, catalogue: bytes) -> Answer:
        about = json.loads(self._portable(json.dumps(output.about, ensure_ascii=False)))
        printed = json.loads(self._portable(output.printed)) if output.printed else None

        def told(kind: str) -> list[str]:
            own = [text for text in about["messages"] if text.startswith(kind)]
            return [in_arguments(self.name, text.removeprefix(kind)) for text in own]

        questions = [
            {"policy": path, "labels": [label for _, label in one["choices"]]}
            | one
            | {"choices": [value for value, _ in one["choices"]]}
            for path, one in about["questions"]
        ]
        questions += [
            one
            for one in (printed or {}).get("questions", [])
            if "file" in one and one["option"] != "grouping"
        ]
        kept = Kept(about["link"], output.binary, about["unsaved"], catalogue)
        return Answer(
            printed, kept, about["status"], told("warning: "), told("error: "), questions, about["written"]
        )


def _free_name(wanted: str, taken: set[str]) -> str:
    """Statistics are paired with a policy by the telling part of their names, so that must differ."""
    base = re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.', "_", wanted)[:100]
    for name in itertools.chain([base], (f"{base} ({number})" for number in itertools.count(2))):
        telling = re.sub(USUAL_WORDS, "", re.sub(r"[^a-z0-9]", "", name.lower()))
        if telling and telling not in taken:
            break
    taken.add(telling)
    return name
