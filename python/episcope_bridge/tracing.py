"""The part of `export` that needs torch and onnx."""

import contextlib
import inspect
import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import torch
from torch import distributions

from .copies import Copy
from .errors import BridgeError
from .modes import evaluating
from .spaces import Actions, Entry, Observations, kind_of

OUTPUTS = {
    "action": ["action"],
    "logits": ["logits"],
    "probabilities": ["probabilities"],
    "q-values": ["q_values"],
    "gaussian": ["mean", "log_std"],
    "squashed-gaussian": ["mean", "log_std"],
    "beta": ["alpha", "beta"],
}
SCORES = ("logits", "probabilities", "q-values")
# The exporter renames an input or output that is called like anything in the module.
PREFIX = "episcope::"


def _tensor(entry: Entry, observation: Any) -> Any:
    value = np.array(entry.of(observation))[None]
    is_picture = entry.space.dtype == np.uint8 and value.ndim > 2 and entry.space.high.min() == 255
    is_whole = entry.space.dtype.kind in "iu" and not is_picture and kind_of(entry.space) != "MultiBinary"
    return torch.as_tensor(value.astype(np.int64 if is_whole else np.float32))


def _nested(space: Any, leaves: dict[tuple[Any, ...], Any], path: tuple[Any, ...] = ()) -> Any:
    if kind_of(space) == "Dict":
        return {key: _nested(child, leaves, (*path, key)) for key, child in space.spaces.items()}
    if kind_of(space) == "Tuple":
        return tuple(_nested(child, leaves, (*path, index)) for index, child in enumerate(space.spaces))
    return leaves.get(path)


def _parameters(output: Any) -> tuple[str | None, list[Any]]:
    """The tensors of an output, with their head if it is a distribution."""
    if isinstance(output, distributions.Independent):
        return _parameters(output.base_dist)
    if isinstance(output, distributions.Categorical):
        return "logits", [output.logits]
    if isinstance(output, distributions.Normal):
        return "gaussian", [output.loc, output.scale.log()]
    if isinstance(output, distributions.Beta):
        return "beta", [output.concentration1, output.concentration0]
    if isinstance(output, distributions.TransformedDistribution):
        head, tensors = _parameters(output.base_dist)
        if head == "gaussian" and [type(step) for step in output.transforms] == [distributions.TanhTransform]:
            return "squashed-gaussian", tensors
    parts = list(output) if isinstance(output, (tuple, list)) else [output]
    if parts and all(isinstance(part, distributions.Categorical) for part in parts):
        return "logits", [torch.cat([part.logits for part in parts], -1)]
    if not parts or not all(isinstance(part, torch.Tensor) for part in parts):
        raise BridgeError(f"the module gives a {type(output).__name__}, which cannot be read as an action")
    return None, parts


def _choices(actions: Actions) -> int | None:
    """The number of scores that a discrete action takes."""
    if actions.kind == "Box":
        return None
    if actions.kind == "MultiBinary":
        return 2 * actions.size
    return int(actions.space.n if actions.kind == "Discrete" else actions.space.nvec.sum())


def _checked_head(head: str | None, output: Any, actions: Actions) -> str:
    found, tensors = _parameters(output)
    if head and head not in OUTPUTS:
        raise BridgeError(f"head must be one of {', '.join(OUTPUTS)}, not {head!r}")
    if found and head not in (None, found) and (found, head) != ("gaussian", "squashed-gaussian"):
        raise BridgeError(f"the module gives a distribution whose head is {found!r}, not {head!r}")
    choices = _choices(actions)
    head = head or found or ("logits" if choices and tensors[0].is_floating_point() else "action")
    sizes = [tensor.numel() for tensor in tensors]
    expected = [choices if head in SCORES else actions.size] * len(OUTPUTS[head])
    if sizes != expected or (choices and head not in (*SCORES, "action")):
        raise BridgeError(
            f"the module gives tensors of {sizes} numbers, which as the head {head!r} are no action in "
            f"{actions.space}; name the head, or wrap the module so that it gives nothing else"
        )
    return head


def _as_saved(observation: Any, saved: Any) -> Any:
    if kind_of(saved) == "Dict":
        return {key: _as_saved(observation[key], space) for key, space in saved.spaces.items()}
    is_transposed = len(saved.shape) == 3 and saved.shape != tuple(map(int, observation.shape[1:]))
    return observation.permute(0, 3, 1, 2) if is_transposed else observation


class _Graph(torch.nn.Module):
    """Takes and gives nothing but tensors."""

    def __init__(self, module: Any, space: Any, entries: list[Entry], state: Any) -> None:
        super().__init__()
        self.module, self._space, self._entries = module, space, entries
        self._has_state, self._is_state_bare = state is not None, isinstance(state, torch.Tensor)

    def run(self, *inputs: Any) -> tuple[Any, list[Any]]:
        paths, state = [entry.path for entry in self._entries], inputs[len(self._entries) :]
        observation = _nested(self._space, dict(zip(paths, inputs, strict=False)))
        if not self._has_state:
            return self._stateless(observation), []
        result = self.module(observation, state[0] if self._is_state_bare else state)
        if not isinstance(result, (tuple, list)) or len(result) != 2:
            raise BridgeError("a module with a state must give a pair: its output, and the next state")
        return result[0], [result[1]] if self._is_state_bare else list(result[1])

    def _stateless(self, observation: Any) -> Any:
        if not is_stable_baselines(self.module):
            return self.module(observation)
        # Its forward() samples, and its pictures have their channels first.
        return self.module._predict(_as_saved(observation, self.module.observation_space), True)

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        output, state = self.run(*inputs)
        return (*(tensor.reshape(1, -1) for tensor in _parameters(output)[1]), *state)


def is_stable_baselines(module: Any) -> bool:
    return hasattr(module, "_predict") and hasattr(module, "squash_output")


def _to_onnx(graph: _Graph, inputs: list[Any], input_names: list[str], output_names: list[str]) -> Any:
    # The tracing exporter takes research code as it is, and needs no further package.
    options = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        # The shapes of one observation are constants.
        warnings.filterwarnings("ignore", "Converting a tensor to a Python integer", module=__name__)
        warnings.filterwarnings("ignore", "Exporting a model to ONNX with a batch_size other than 1")
        torch.onnx.export(
            graph,
            tuple(inputs),
            file,
            input_names=[PREFIX + name for name in input_names],
            output_names=[PREFIX + name for name in output_names],
            opset_version=17,
            **options,
        )
    model = onnx.load_from_string(file.getvalue())
    for port in (*model.graph.input, *model.graph.output):
        port.name = port.name.removeprefix(PREFIX)
    for node in model.graph.node:
        if node.op_type.startswith(("Random", "Multinomial", "Bernoulli")):
            raise BridgeError("the module draws random numbers; give its distribution instead of a sample")
        node.doc_string = ""  # Stack traces, with local paths.
        for names in (node.input, node.output):
            names[:] = [name.removeprefix(PREFIX) for name in names]
    return model


@contextlib.contextmanager
def _unvalidated() -> Iterator[None]:
    """A distribution's checks cannot be traced."""
    validates = distributions.Distribution._validate_args
    distributions.Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        distributions.Distribution.set_default_validate_args(validates)


def _parts(state: Any) -> list[Any]:
    return [] if state is None else [state] if isinstance(state, torch.Tensor) else list(state)


def _device(module: Any) -> Any:
    return next(module.parameters(), torch.zeros(0)).device


def live_outputs(module: Any, space: Any, state: Any, observations: list[Any]) -> list[np.ndarray]:
    """What the traced graph must give for consecutive observations, as a row for each."""
    entries, device, rows = Observations(space).entries, _device(module), []
    states = [part.to(device) for part in _parts(state)]
    with evaluating(module), torch.no_grad():
        graph = _Graph(module, space, entries, state)
        for observation in observations:
            output, states = graph.run(
                *(_tensor(entry, observation).to(device) for entry in entries), *states
            )
            rows.append(np.concatenate([part.cpu().numpy().ravel() for part in _parameters(output)[1]]))
    return rows


def trace(
    module: Any, copy: Copy, head: str | None, scaling: str | None, state: Any
) -> tuple[Any, dict[str, str]]:
    """The ONNX model for one episode at a time, and its metadata."""
    if not isinstance(module, torch.nn.Module) or hasattr(module, "lstm_actor"):
        raise BridgeError("export takes a torch module; a Stable-Baselines3 zip opens as it is")
    if "maskable" in type(module).__module__:
        raise BridgeError("MaskablePPO acts through action masks, which a graph does not get; use record")
    if scaling not in (None, "clip", "rescale"):
        raise BridgeError(f"scaling must be 'clip' or 'rescale', not {scaling!r}")
    states = _parts(state)
    if any(part.any() for part in states):
        raise BridgeError("the state must start at zero; add any other start inside the module")
    space, actions = copy.env.observation_space, Actions(copy.env.action_space)
    entries, observation = Observations(space).entries, copy.reset(0).observation
    device = _device(module)
    inputs = [part.to(device) for part in (*(_tensor(entry, observation) for entry in entries), *states)]
    names = [f"obs.{entry.name}" if entry.path else "obs" for entry in entries]
    state_names = [f"state_{index}" for index in range(len(states))]

    with evaluating(module), _unvalidated():
        graph = _Graph(module, space, entries, state).eval()
        output, next_states = graph.run(*inputs)
        if [part.shape for part in next_states] != [part.shape for part in states]:
            raise BridgeError("the module's next state does not have the shapes of `state`")
        head = _checked_head(head, output, actions)
        outputs = [*OUTPUTS[head], *(f"next_{name}" for name in state_names)]
        model = _to_onnx(graph, inputs, [*names, *state_names], outputs)

    metadata = {"head": head}
    if actions.kind == "Box":
        is_unit = head in ("squashed-gaussian", "beta") or (
            is_stable_baselines(module) and module.squash_output
        )
        metadata["scaling"] = scaling or ("rescale" if is_unit else "clip")
    is_vector = names == ["obs"] and inputs[0].is_floating_point() and inputs[0].ndim == 2
    if not is_vector:
        metadata["observation"] = ",".join(port.name for port in model.graph.input if port.name in names)
        metadata["pixel-scale"] = "bytes"
    return model, metadata
