"""A callback that stands in for Stable-Baselines3's `EvalCallback`."""

import copy
import os
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback, EventCallback

from ._environments import Environments
from ._live import is_kind, members, vector_layers
from ._results import Evaluation, Result
from ._running import Command

# The measure that holds the last `is_success` of each episode.
REPORTED_SUCCESS = "success_last_step"


class EvalCallback(EventCallback):
    """Takes the arguments of the original, and gives its log keys, `evaluations.npz` and `best_model.zip`.

    Every evaluation plays the same seeds, from `seed` on, and logs the interval of its mean. None changes the
    course of training. `eval_env` may also be an id or a function. By default it is the training environment,
    which is never stepped. `options` are as for `episcope.evaluate`.
    """

    def __init__(
        self,
        eval_env: Any = None,
        callback_on_new_best: BaseCallback | None = None,
        callback_after_eval: BaseCallback | None = None,
        n_eval_episodes: int = 5,
        eval_freq: int = 10_000,
        log_path: str | os.PathLike[str] | None = None,
        best_model_save_path: str | os.PathLike[str] | None = None,
        deterministic: bool = True,
        render: bool = False,
        verbose: int = 1,
        warn: bool = True,
        *,
        seed: int = 0,
        **options: Any,
    ) -> None:
        if render:
            raise ValueError("episodes are not rendered; episcope.view(model) plays them")
        super().__init__(callback_after_eval, verbose=verbose)
        self.eval_env = eval_env
        self.callback_on_new_best = callback_on_new_best
        if callback_on_new_best is not None:
            callback_on_new_best.parent = self
        self.n_eval_episodes, self.eval_freq, self.deterministic = n_eval_episodes, eval_freq, deterministic
        self.log_path = None if log_path is None else str(Path(log_path, "evaluations"))
        self.best_model_save_path = best_model_save_path
        self.best_mean_reward = self.last_mean_reward = -np.inf
        self.last_result: Result | None = None
        self.evaluations_timesteps: list[int] = []
        self.evaluations_results: list[list[float]] = []
        self.evaluations_length: list[list[int]] = []
        self.evaluations_successes: list[list[bool]] = []
        # The GPU is training's, and rounds otherwise.
        self._options = {"seed": seed, "backend": "cpu", **options}
        self._in_python: Environments | None = None

    def _init_callback(self) -> None:
        for folder in filter(None, (self.best_model_save_path, self.log_path and Path(self.log_path).parent)):
            Path(folder).mkdir(parents=True, exist_ok=True)
        if self.callback_on_new_best is not None:
            self.callback_on_new_best.init_callback(self.model)
        # A question is to come now, and not after an hour of training.
        if self.eval_freq > 0:
            self._evaluate(episodes=1, horizon=1)

    def _environments(self) -> Environments:
        if self._in_python:
            return self._in_python
        found = Environments.of(
            self.training_env if self.eval_env is None else self.eval_env, self.training_env
        )
        # Trying one out takes time, but what was copied or recognised may change before the next time.
        sources = [
            getattr(served.recipe, "source", None) for served in found.served if served.recipe.is_single
        ]
        if found.served and all(_is_within(source, self.eval_env) for source in sources):
            self._in_python = found
        return found

    def _evaluate(self, **size: int) -> Result:
        if (statistics := self.model.get_vec_normalize_env()) and statistics.norm_obs:
            for layer in vector_layers(self.eval_env):
                if is_kind(layer, "VecNormalize") and layer is not statistics:
                    layer.obs_rms = copy.deepcopy(statistics.obs_rms)
        options = {"deterministic": self.deterministic, **self._options, **size}
        answer = Command("eval", self.model, self._environments(), options, progress=False, keeps=False).run()
        evaluation: Evaluation = answer.checked(answer.json and Evaluation(answer.json, answer.kept))
        if len(evaluation) != 1:
            raise ValueError("a callback evaluates on one environment; add a callback for each")
        return evaluation[0]

    def _on_step(self) -> bool:
        if self.eval_freq <= 0 or self.n_calls % self.eval_freq:
            return True
        result = self.last_result = self._evaluate(episodes=self.n_eval_episodes)
        self.last_mean_reward = float(np.mean(result.returns))
        self._record(result)
        goes_on = True
        if self.last_mean_reward > self.best_mean_reward:
            self.best_mean_reward = self.last_mean_reward
            self._keep_best()
            if self.callback_on_new_best is not None:
                goes_on = self.callback_on_new_best.on_step()
        return bool(goes_on and self._on_event())

    def _record(self, result: Result) -> None:
        low, high = result.summary.ci95 or (np.nan, np.nan)
        successes = result.measures.get(REPORTED_SUCCESS)
        self.evaluations_timesteps.append(self.num_timesteps)
        self.evaluations_results.append(result.returns.tolist())
        self.evaluations_length.append(result.lengths.tolist())
        if successes is not None:
            self.evaluations_successes.append((successes > 0).tolist())
            self.logger.record("eval/success_rate", np.mean(successes > 0))
        if self.log_path is not None:
            arrays: dict[str, Any] = {
                "timesteps": self.evaluations_timesteps,
                "results": self.evaluations_results,
                "ep_lengths": self.evaluations_length,
                "successes": self.evaluations_successes,
            }
            np.savez(self.log_path, **{name: rows for name, rows in arrays.items() if rows})
        if self.verbose >= 1:
            print(
                f"Eval num_timesteps={self.num_timesteps}, episode_reward={self.last_mean_reward:.2f} "
                f"+/- {result.returns.std():.2f} (95% CI of the mean {low:.2f} to {high:.2f})"
            )
            print(f"Episode length: {result.lengths.mean():.2f} +/- {result.lengths.std():.2f}")
        self.logger.record("eval/mean_reward", self.last_mean_reward)
        self.logger.record("eval/mean_ep_length", result.lengths.mean())
        self.logger.record("eval/mean_reward_ci95_low", low)
        self.logger.record("eval/mean_reward_ci95_high", high)
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)

    def _keep_best(self) -> None:
        if self.verbose >= 1:
            print("New best mean reward!")
        if self.best_model_save_path is None:
            return
        best = copy.copy(self.model)
        # Without the statistics of this step, it would not score again what it has here.
        if statistics := self.model.get_vec_normalize_env():
            statistics.save(str(Path(self.best_model_save_path, "best_model_vecnormalize.pkl")))
            # Its last observations are a step older, and would not show that the two files belong together.
            best._last_original_obs = statistics.get_original_obs()
            best._last_obs = statistics.normalize_obs(best._last_original_obs)
        best.save(Path(self.best_model_save_path, "best_model"))


def _is_within(source: Any, env: Any) -> bool:
    return any(source is one for one in (*vector_layers(env), *members(env)))
