"""Writes a torch policy as ONNX, with all that the page would otherwise have to guess."""

import contextlib
import os
from pathlib import Path
from typing import Any, Literal

from .changes import changes_of, rescales_unit_actions
from .copies import Copy
from .environments import Recipe, make, name_of

Head = Literal["action", "logits", "probabilities", "q-values", "gaussian", "squashed-gaussian", "beta"]
Scaling = Literal["clip", "rescale"]


def export(
    module: Any,
    env: Any,
    path: str | os.PathLike[str],
    *,
    head: Head | None = None,
    scaling: Scaling | None = None,
    state: Any = None,
) -> None:
    """Traces `module` on an observation of `env`, which is an environment or a name as on the command line.

    The module takes a batch of observations: a tensor, or a dictionary or tuple of them. Whole numbers come
    as int64, and all else, pixels too, as float32 and unscaled. It gives a torch distribution, one score for
    each discrete action, or the action itself. For anything else say which `head` it is; a Gaussian's
    outputs are the mean and the log deviation. `scaling="rescale"` maps an action from -1..1 to the bounds.

    With `state`, a tensor or tuple of zeros for one episode, the call is
    `output, next_state = module(observation, state)`.
    """
    from .tracing import trace

    with contextlib.ExitStack() as stack:
        copy = Copy(make(env) if isinstance(env, str) else env)
        if isinstance(env, str):
            stack.callback(copy.close)
        model, metadata = trace(module, copy, head, scaling, state)
        if metadata.get("scaling") == "clip" and not scaling and rescales_unit_actions(copy.env):
            metadata["scaling"] = "rescale"
        name, changes = name_of(copy.env), changes_of(copy.env)
        if isinstance(env, str) and (changes or not name):
            # The bridge serves just this environment under that name.
            name, changes = Recipe(env).name(), []
        if name:
            metadata["env"] = f"{name} with {' '.join(changes)}" if changes else name
    for key, value in metadata.items():
        model.metadata_props.add(key=f"episcope.{key}", value=value)
    Path(path).write_bytes(model.SerializeToString())
