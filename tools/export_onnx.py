"""Exports a feed-forward Stable-Baselines3 policy as one ONNX file that Episcope reads without questions.

python export_onnx.py PPO model.zip CartPole-v1 policy.onnx [--vecnormalize vecnormalize.pkl]
"""

import argparse
import importlib
import itertools
import pickle
import re
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3
import torch
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.vec_env import VecNormalize

OUTPUT_NAMES = {
    "logits": ["logits"],
    "q-values": ["q_values"],
    "gaussian": ["mean", "log_std"],
    "squashed-gaussian": ["mean", "log_std"],
    "action": ["action"],
}
# These record or check, or show in the zip's action bounds.
UNSTATED = {"ClipAction", "Monitor", "RecordEpisodeStatistics", "RescaleAction", "VecCheckNan", "VecMonitor"}


def run_policy(policy: Any, obs: Any) -> tuple[str, Any]:
    """The kind of head and its outputs: the distribution if it can be sampled, else the greedy action."""
    if hasattr(policy, "q_net"):  # DQN
        return "q-values", policy.q_net(obs)
    if hasattr(policy, "quantile_net"):  # QR-DQN
        return "q-values", policy.quantile_net(obs).mean(dim=1)
    if hasattr(policy, "mlp_extractor") and not policy.use_sde:  # PPO, A2C, TRPO
        output = policy.action_net(policy.mlp_extractor.forward_actor(policy.pi_features_extractor(obs)))
        if isinstance(policy.action_space, Discrete):
            return "logits", output
        return "gaussian", (output, policy.log_std.expand_as(output))
    if hasattr(getattr(policy, "actor", None), "log_std") and not policy.actor.use_sde:  # SAC, TQC
        return "squashed-gaussian", policy.actor.get_action_dist_params(obs)[:2]
    return "action", policy._predict(obs, deterministic=True)  # DDPG, TD3, ARS, and any with gSDE


class Graph(torch.nn.Module):
    def __init__(self, policy: Any, normalizer: Any) -> None:
        super().__init__()
        # Nesting renames `log_std` to `policy.log_std`. Were a parameter named like an output,
        # the exporter would write an invalid file without an error.
        self.policy = policy
        self.clip = normalizer.clip_obs if normalizer and normalizer.norm_obs else None
        if self.clip is not None:
            self.obs_mean = torch.tensor(normalizer.obs_rms.mean).float()
            self.obs_std = torch.tensor(normalizer.obs_rms.var + normalizer.epsilon).sqrt().float()

    def forward(self, obs: Any) -> Any:
        if self.clip is not None:
            obs = ((obs - self.obs_mean) / self.obs_std).clamp(-self.clip, self.clip)
        return run_policy(self.policy, obs)[1]


def is_off_policy(model: Any) -> bool:
    return hasattr(model, "buffer_size")


def saw_raw_observations(model: Any) -> bool:
    """Whether its last observation shows that it was trained without normalisation.

    docs/reference/policies.md gives the rules.
    """
    seen, original = model._last_obs, model._last_original_obs
    if original is None or np.array_equal(seen, original):
        return True
    if seen is None or seen.dtype != np.float32 or original.dtype != np.float32:
        return seen is not None and seen.dtype == original.dtype
    if seen.shape != original.shape or not all(map(model.observation_space.contains, seen)):
        return False
    if seen.shape[1] > 1 and np.allclose(np.hypot(original[:, 0], original[:, 1]), 1, atol=1e-6, rtol=0):
        return np.allclose(np.hypot(seen[:, 0], seen[:, 1]), 1, atol=1e-5, rtol=0)
    if is_off_policy(model) and np.linalg.norm(seen - original) <= 0.1 * np.linalg.norm(original):
        return True
    # The squared gradients of the first layer tell how large each input was. Normalised ones are near 1.
    optimizer = getattr(getattr(model, "actor", model.policy), "optimizer", None)
    states = optimizer.state.values() if optimizer else ()
    squares = [state.get("exp_avg_sq", state.get("square_avg")) for state in states]
    for weights, bias in itertools.pairwise(filter(torch.is_tensor, squares)):
        if weights.shape == (*bias.shape, seen.shape[1]):
            return any(1e-9 < power < 0.025 for power in weights.sum(0) / bias.sum())
    return False


def belongs_to(normalizer: Any, model: Any) -> bool:
    """Whether the statistics give the last observation that the policy saw, as far as that can be told."""
    if not normalizer.norm_obs or model._last_obs is None or type(model).__name__ == "ARS":
        return bool(normalizer.norm_obs) or saw_raw_observations(model)
    raw = model._last_original_obs if is_off_policy(model) else normalizer.old_obs
    is_alike = np.shape(raw) == model._last_obs.shape and raw.shape[1:] == normalizer.obs_rms.mean.shape
    return is_alike and np.allclose(normalizer.normalize_obs(raw), model._last_obs, rtol=0.02, atol=0.02)


def statistics_beside(model: Any, path: Path) -> Any:
    """Looks in the zip's folder, and in the one that the RL Zoo names after the environment."""
    for own in sorted([*path.parent.glob("*.pkl"), *path.parent.glob("*-v*/vecnormalize.pkl")]):
        with own.open("rb") as file:
            if b"VecNormalize" not in file.read(256):
                continue
        saved = pickle.loads(own.read_bytes())
        if isinstance(saved, VecNormalize) and belongs_to(saved, model):
            return saved
    return None


def configured_changes(path: Path, env_id: str) -> list[str]:
    """The arguments and wrappers in the RL Zoo's files beside a zip, as words such as `g=5.0`."""
    settings: dict[str, Any] = {}
    for name, folder in itertools.product(["config.yml", "args.yml"], [path.parent, path.parent / env_id]):
        if (folder / name).is_file():
            yaml = importlib.import_module("yaml")
            saved = yaml.load((folder / name).read_text(), yaml.BaseLoader) or {}
            pairs = saved.items() if isinstance(saved, dict) else saved[0]
            settings |= {key: value for key, value in pairs if value not in ("null", "", {})}
    # Any other value could hold a path.
    words = [
        f"{key}={value}" if re.fullmatch(r"[-+.e\d]+|true|false|dense|sparse", str(value)) else key
        for key, value in settings.get("env_kwargs", {}).items()
        if key != "render_mode"
    ]
    for listed in (settings.get(key, []) for key in ("env_wrapper", "vec_env_wrapper")):
        for wrapper in listed if isinstance(listed, list) else [listed]:
            name = (wrapper if isinstance(wrapper, str) else next(iter(wrapper))).rpartition(".")[2]
            words += [] if name in UNSTATED else [name]
    return words


def has_other_bounds(saved: Any, usual: Any) -> bool:
    if not (isinstance(saved, Box) and isinstance(usual, Box) and saved.shape == usual.shape):
        return False
    return not np.allclose(*(np.clip([space.low, space.high], -1e30, 1e30) for space in (saved, usual)))


def changes_in_bounds(model: Any, env_id: str) -> list[str]:
    """The wrappers that the zip's spaces give away."""
    try:
        usual = gymnasium.make(env_id)
    except (gymnasium.error.Error, ImportError):
        return []
    observations, actions, words = model.observation_space, model.action_space, []
    if has_other_bounds(observations, usual.observation_space):
        is_unbounded = np.isinf([observations.low, observations.high]).all()
        words.append("NormalizeObservation" if is_unbounded else "TransformObservation")
    if has_other_bounds(actions, usual.action_space) and not rescales(model.policy):
        words.append("RescaleAction")
    return words


def rescales(policy: Any) -> bool:
    """Bounds of ±1 are the environment's own or `RescaleAction`'s, and rescaling is right for both."""
    space = policy.action_space
    return bool(policy.squash_output or ((space.low == -1).all() and (space.high == 1).all()))


def export(model: Any, env_id: str, path: Path, normalizer: Any = None, is_raw: bool | None = None) -> None:
    """`is_raw` says that it needs no statistics. If that is not known, Episcope will ask for them."""
    policy = model.policy
    if "maskable" in type(policy).__module__:
        raise ValueError(
            "MaskablePPO acts through the environment's action masks, which a graph does not get"
        )
    if hasattr(policy, "lstm_actor"):
        raise ValueError("this script cannot export a recurrent policy; give Episcope the zip instead")
    torch.distributions.Distribution.set_default_validate_args(False)  # The checks cannot be traced.
    obs = torch.zeros(2, *policy.observation_space.shape)  # A batch of one would be taken as a constant.
    head, _ = run_policy(policy, obs)
    program = torch.onnx.export(
        Graph(policy, normalizer).eval(),
        (obs,),
        input_names=["obs"],
        output_names=OUTPUT_NAMES[head],
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    )
    for node in program.model.graph:
        node.metadata_props.clear()  # Stack traces, with local paths.
    metadata = program.model.metadata_props
    metadata.update({"episcope.env": env_id, "episcope.head": head})
    is_complete = normalizer or (saw_raw_observations(model) if is_raw is None else is_raw)
    metadata["episcope.normalize"] = "inside" if normalizer else "none" if is_complete else "required"
    if not isinstance(policy.action_space, Discrete):
        metadata["episcope.scaling"] = "rescale" if rescales(policy) else "clip"
    program.save(path, external_data=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Export a Stable-Baselines3 zip to ONNX.")
    parser.add_argument("algorithm", help="the class that trained it, such as PPO, SAC or QRDQN")
    parser.add_argument("zip", type=Path)
    parser.add_argument("env_id")
    parser.add_argument("output", type=Path)
    parser.add_argument("--vecnormalize", type=Path, help="statistics to fold into the graph")
    parser.add_argument("--normalize", choices=["true", "false"], help="overrule what the zip shows")
    args = parser.parse_args()

    name = args.algorithm
    library = (
        stable_baselines3 if hasattr(stable_baselines3, name) else importlib.import_module("sb3_contrib")
    )
    if not hasattr(library, name):
        parser.error(f"neither stable_baselines3 nor sb3_contrib has an algorithm named {name}")
    model, normalizer = getattr(library, name).load(args.zip, device="cpu"), None
    is_raw = args.normalize == "false" or (not args.normalize and saw_raw_observations(model))
    if args.vecnormalize and args.normalize != "false":
        normalizer = pickle.loads(args.vecnormalize.read_bytes())
        if not (args.normalize or belongs_to(normalizer, model)):
            parser.error(
                f"{args.vecnormalize} does not give the policy's last observation, so it is of another run "
                "or step; pass --normalize true to use it all the same"
            )
    elif not is_raw and not (normalizer := statistics_beside(model, args.zip)):
        parser.error(
            "it seems to have been trained on normalised observations; pass --vecnormalize FILE, "
            "or --normalize false to export it without"
        )
    changes = dict.fromkeys(configured_changes(args.zip, args.env_id) + changes_in_bounds(model, args.env_id))
    env_id = f"{args.env_id} with {' '.join(changes)}" if changes else args.env_id
    export(model, env_id, args.output, normalizer, is_raw)


if __name__ == "__main__":
    main()
