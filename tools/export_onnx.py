"""Exports a feed-forward Stable-Baselines3 policy as one ONNX file that Episcope reads without questions.

python export_onnx.py PPO model.zip CartPole-v1 policy.onnx [--vecnormalize vecnormalize.pkl]
"""

import argparse
import importlib
import pickle
from pathlib import Path
from typing import Any

import stable_baselines3
import torch
from gymnasium.spaces import Discrete

OUTPUT_NAMES = {
    "logits": ["logits"],
    "q-values": ["q_values"],
    "gaussian": ["mean", "log_std"],
    "squashed-gaussian": ["mean", "log_std"],
    "action": ["action"],
}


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


def export(model: Any, env_id: str, path: Path, normalizer: Any = None) -> None:
    policy = model.policy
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
    if not isinstance(policy.action_space, Discrete):
        metadata["episcope.scaling"] = "rescale" if policy.squash_output else "clip"
    program.save(path, external_data=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Export a Stable-Baselines3 zip to ONNX.")
    parser.add_argument("algorithm", help="the class that trained it, such as PPO, SAC or QRDQN")
    parser.add_argument("zip", type=Path)
    parser.add_argument("env_id")
    parser.add_argument("output", type=Path)
    parser.add_argument("--vecnormalize", type=Path, help="statistics to fold into the graph")
    args = parser.parse_args()

    name = args.algorithm
    library = (
        stable_baselines3 if hasattr(stable_baselines3, name) else importlib.import_module("sb3_contrib")
    )
    if not hasattr(library, name):
        parser.error(f"neither stable_baselines3 nor sb3_contrib has an algorithm named {name}")
    normalizer = pickle.loads(args.vecnormalize.read_bytes()) if args.vecnormalize else None
    export(getattr(library, name).load(args.zip, device="cpu"), args.env_id, args.output, normalizer)


if __name__ == "__main__":
    main()
