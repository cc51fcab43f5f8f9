"""Writes a live policy as a file that the engine reads, and checks the file against it."""

import contextlib
import copy
import importlib.util
import io
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from episcope_bridge import export
from episcope_bridge.errors import BridgeError
from episcope_bridge.modes import evaluating
from episcope_bridge.spaces import Observations

from ._environments import Environments
from ._errors import EpiscopeError, QuestionError
from ._live import is_kind
from ._probing import Probes
from ._randomness import undisturbed

# Beside the plain numbers, this is all of a model that says how it acts.
DESCRIBING = ("policy_class", "policy_kwargs", "observation_space", "action_space", "clip_range")
# These differ between two runs of one script, and would give the same model another hash.
OF_THE_MOMENT = ("start_time", "tensorboard_log")
OPTIMISERS = ("policy.optimizer", "actor.optimizer")


def is_model(policy: Any) -> bool:
    return is_kind(policy, "BaseAlgorithm")


def is_live(policy: Any) -> bool:
    return is_model(policy) or (is_kind(policy, "Module") and hasattr(policy, "state_dict"))


def _asking_for_statistics(text: str) -> QuestionError:
    return QuestionError(
        f"{text} Which statistics shall it use?\n"
        "  vecnormalize=...  Those of its training: a file, or a VecNormalize\n"
        "  normalize=False  None",
        "vecnormalize",
    )


def _moments(statistics: Any) -> list[Any]:
    moments = statistics.obs_rms if statistics.norm_obs else {}
    return list(moments.values()) if isinstance(moments, dict) else [moments]


def statistics_of(policy: Any, environments: Environments) -> Any:
    """The `VecNormalize` that the policy is to see its observations through, if there is one."""
    own = policy.get_vec_normalize_env() if is_model(policy) and not environments.normalises else None
    found = [one for one in (own, *environments.statistics) if one is not None]
    numbers = {b"".join(part.mean.tobytes() + part.var.tobytes() for part in _moments(one)) for one in found}
    if len(numbers) > 1:
        raise _asking_for_statistics("The model and its environments have different VecNormalize statistics.")
    is_blank = any(part.count < 1 for one in found for part in _moments(one))
    if is_blank and getattr(policy, "num_timesteps", None) != 0:
        raise _asking_for_statistics("The VecNormalize has never seen an observation.")
    return found[0] if found else None


def _write_zip(model: Any, path: Path, last_observations: tuple[str, ...]) -> None:
    """As `model.save` would, with only what is read."""
    import stable_baselines3
    import torch
    from stable_baselines3.common.save_util import data_to_json

    # A schedule is code, and only its presence tells the algorithm.
    data = {
        name: None if name == "clip_range" else value
        for name, value in vars(model).items()
        if name in (*DESCRIBING, *last_observations)
        or (isinstance(value, (int, float, str, np.number)) and name not in OF_THE_MOMENT)
    }
    for name in ("observation_space", "action_space"):
        data[name] = _without_generator(data[name])
    parameters = {"policy": model.policy.state_dict()}
    if data.get("_last_original_obs") is not None:
        parameters |= {name: own for name, own in model.get_parameters().items() if name in OPTIMISERS}
    members = {
        "data": data_to_json(data).encode(),
        "_stable_baselines3_version": stable_baselines3.__version__.encode(),
    }
    for name, state in parameters.items():
        torch.save(state, buffer := io.BytesIO())
        members[f"{name}.pth"] = buffer.getvalue()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def _without_generator(space: Any) -> Any:
    bare = copy.copy(space)
    bare._np_random = None
    return bare


def _predictions(policy: Any, probes: Probes, is_recurrent: bool) -> Any:
    network = policy.policy if is_model(policy) else policy
    with evaluating(network) if hasattr(network, "modules") else contextlib.nullcontext():
        if not is_recurrent:
            return policy.predict(probes.batch, deterministic=True)[0]
        state, actions = None, []
        for index in range(probes.count):
            action, state = policy.predict(probes.one(index), state, np.array([index == 0]), True)
            actions.append(action)
        return np.array(actions)


def _shown_space(own: Any, environments: Environments) -> Any:
    """A model's pictures have their channels first, but it may be shown them as the environment has them."""

    def shapes(space: Any) -> dict[Any, tuple[int, ...]]:
        return {entry.path: entry.space.shape for entry in Observations(space).entries}

    if any(len(shape) == 3 for shape in shapes(own).values()) and (spaces := environments.spaces()):
        turned = {
            path: (one[2], *one[:2]) if len(one) == 3 else one for path, one in shapes(spaces[0]).items()
        }
        return spaces[0] if turned == shapes(own) else own
    return own


@dataclass
class Handover:
    """`statistics` is a `VecNormalize` or None. `options` are those of the command."""

    policy: Any
    stem: Path
    environments: Environments
    statistics: Any
    options: Mapping[str, Any]
    state: Any

    def files(self) -> list[Path]:
        """The policy's file, and any of its statistics."""
        beside = []
        if self.statistics is not None and self.statistics.norm_obs:
            beside.append(self._named("_vecnormalize.pkl"))
            self.statistics.save(str(beside[0]))
        failures = []
        with undisturbed():
            for write in [self._as_zip] * is_model(self.policy) + [self._as_onnx]:
                try:
                    return [write(beside), *beside]
                except QuestionError:
                    raise
                except (EpiscopeError, BridgeError) as why:
                    failures.append(str(why).replace(f"{self.stem.parent.as_posix()}/", "").rstrip("."))
        reasons = ". As a traced graph: ".join(failures)
        raise EpiscopeError(
            f"{self.stem.name} cannot be handed over: {reasons}. episcope_bridge.record plays any policy."
        )

    def _named(self, ending: str) -> Path:
        return self.stem.with_name(self.stem.name + ending)

    def _probes(self) -> Probes:
        if hasattr(self.policy, "predict") and hasattr(self.policy, "action_space"):
            shown = _shown_space(self.policy.observation_space, self.environments)
            return Probes(shown, self.policy.action_space, self.statistics)
        if spaces := self.environments.spaces():
            return Probes(*spaces, self.statistics)
        raise QuestionError(
            "A torch module does not say what it is for. Which environment shall it run on?\n  env=...", "env"
        )

    def _flags(self, beside: list[Path]) -> list[str]:
        answer = self.options.get("policy_class", self.options.get("policy-class"))
        return [f"--normalize={str(bool(beside)).lower()}", "--wrappers=known"] + [
            f"--policy-class={answer}"
        ] * bool(answer)

    @contextlib.contextmanager
    def _writing(self, ending: str) -> Iterator[Path]:
        try:
            yield self._named(ending)
        except Exception:
            self._named(ending).unlink(missing_ok=True)
            raise

    def _as_zip(self, beside: list[Path]) -> Path:
        model, probes = self.policy, self._probes()
        is_trained_here = model.get_env() is not None and model._last_obs is not None
        # The last observations tell the engine whether statistics are needed, where that is not known here.
        if beside:
            evidence: tuple[str, ...] = ()
        elif (is_trained_here and not model.get_vec_normalize_env()) or self.environments.normalises:
            evidence = ("_last_obs",)
        else:
            evidence = ("_last_obs", "_last_original_obs")
        with self._writing(".zip") as path:
            if hasattr(model.policy, "state_dict") and not type(model).__module__.startswith("sbx"):
                _write_zip(model, path, evidence)
            else:
                model.save(path, exclude=list({"_last_obs", "_last_original_obs"} - set(evidence)))
            is_recurrent = hasattr(model.policy, "lstm_actor")
            live = _predictions(model, probes, is_recurrent)
            probes.compare([path, *beside], self._flags(beside), "actions", live, is_recurrent)
        return path

    def _as_onnx(self, beside: list[Path]) -> Path:
        if not importlib.util.find_spec("onnx"):
            raise EpiscopeError("tracing needs the package onnx; pip install onnx")
        from episcope_bridge.tracing import is_stable_baselines, live_outputs

        module, probes = self.policy.policy if is_model(self.policy) else self.policy, self._probes()
        is_sampled = self.options.get("stochastic") or self.options.get("deterministic") is False
        if is_stable_baselines(module) and is_sampled:
            raise EpiscopeError("it gives only the greedy action")
        with self._writing(".onnx") as path:
            stated = {name: self.options.get(name) for name in ("head", "scaling")}
            try:
                export(module, probes, path, state=self.state, **stated)
            except BridgeError:
                raise
            except Exception as error:
                raise EpiscopeError(f"it raised {type(error).__name__} on an observation: {error}") from error
            if is_stable_baselines(module):
                field, live = "actions", _predictions(self.policy, probes, False)
            else:
                observations = [probes.one(index) for index in range(probes.count)]
                field, live = (
                    "outputs",
                    live_outputs(module, probes.observation_space, self.state, observations),
                )
            probes.compare([path, *beside], self._flags(beside), field, live, True)
        return path
