"""Trains the two CarRacing examples to imitate a scripted driver, by DAgger.

    cargo build --release -p episcope-envs --example driving_school
    python -m tools.train_drivers target/release/examples/driving_school

A Gaussian head, a Beta head and a value estimate share one trunk. Each is saved with its own copy of it.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn
from torch.distributions import Beta, Normal

from tools.common.files import REPOSITORY
from tools.common.racing import SIDE, STACK, positive, shrink, trunk, two_layers

# Far from the seeds that people evaluate on.
FIRST_SEED = 1_000_000
CARS = 32
ROUNDS = 8
STEPS_PER_ROUND = 400
UPDATES_PER_ROUND = 1500
BATCH = 64
HIDDEN = 64
DISCOUNT = 0.99
VALUE_UNIT = 100.0
# The driver is deterministic, so the spreads are fitted to its actions with this much noise.
JITTER = 0.15
REPORT = np.dtype([("frame", "u1", (96, 96, 3)), ("advice", "<f4", 2), ("reward", "<f4"), ("is_new", "<f4")])
METADATA = {
    "env": "CarRacing-v3",
    "grey": "opencv",
    "frame-skip": "1",
    "stack-start": "repeat",
    "pixel-scale": "bytes",
    "action-mapping": "merged",
}


class Pupil(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = trunk((8, 16, 16), HIDDEN)
        self.mean, self.shapes, self.value = (two_layers(HIDDEN, outputs) for outputs in (2, 4, 1))
        self.log_std = nn.Parameter(torch.full((1, 2), -1.5))

    def forward(self, stacks: torch.Tensor) -> dict[str, torch.Tensor]:
        features = self.trunk(stacks / 64 - 2)
        mean, shapes = self.mean(features), 8 * self.shapes(features)
        return {
            "mean": mean,
            "log_std": self.log_std.expand_as(mean),
            "alpha": positive(shapes[:, :2]),
            "beta": positive(shapes[:, 2:]),
            "value": VALUE_UNIT * self.value(features),
        }


def beta_mean(outputs: dict[str, torch.Tensor]) -> torch.Tensor:
    return 2 * outputs["alpha"] / (outputs["alpha"] + outputs["beta"]) - 1


class School:
    """Cars that keep driving from round to round, and all that they have seen, by step and car."""

    def __init__(self, program: str) -> None:
        command = [program, str(CARS), str(FIRST_SEED)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        shape = (ROUNDS * STEPS_PER_ROUND, CARS)
        self.frames = np.zeros((*shape, SIDE, SIDE), np.uint8)
        self.advice = np.zeros((*shape, 2), np.float32)
        self.rewards = np.zeros(shape, np.float32)
        self.starts = np.zeros(shape, int)
        self.steps = 0
        self.drift = np.zeros((CARS, 2))

    def stacks(self, steps: np.ndarray, cars: np.ndarray) -> torch.Tensor:
        earlier = np.maximum(steps[:, None] + np.arange(1 - STACK, 1), self.starts[steps, cars, None])
        return torch.from_numpy(self.frames[earlier, cars[:, None]]).float()

    def drive(self, pupil: Pupil | None, rng: np.random.Generator) -> None:
        """Half of the cars follow each head. Slow noise, stronger in some, shows them how to recover."""
        assert self.process.stdin and self.process.stdout
        cars, now = np.arange(CARS), self.steps
        reports = np.frombuffer(self.process.stdout.read(CARS * REPORT.itemsize), REPORT)
        self.frames[now] = [shrink(frame) for frame in reports["frame"]]
        self.advice[now], self.rewards[now] = reports["advice"], reports["reward"]
        self.starts[now] = np.where(reports["is_new"], now, self.starts[now - 1])
        actions = reports["advice"]
        if pupil:
            with torch.no_grad():
                outputs = pupil(self.stacks(np.full(CARS, now), cars))
            actions = np.where(cars[:, None] % 2, beta_mean(outputs), outputs["mean"])
        self.drift += -0.1 * self.drift + rng.normal(0, 0.1, (CARS, 2)) * cars[:, None] / CARS
        self.process.stdin.write((actions + self.drift).astype("<f4").tobytes())
        self.process.stdin.flush()
        self.steps += 1

    def returns(self) -> np.ndarray:
        """Discounted, with drives that are still going on taken to continue as they have been."""
        returns = np.full((self.steps, CARS), self.rewards[: self.steps].mean() / (1 - DISCOUNT), np.float32)
        for step in reversed(range(1, self.steps)):
            returns[step - 1] = self.rewards[step] + DISCOUNT * returns[step] * (self.starts[step] < step)
        return returns


def loss(outputs: dict[str, torch.Tensor], advice: torch.Tensor, returns: torch.Tensor) -> torch.Tensor:
    errors = (outputs["mean"] - advice) ** 2 + (beta_mean(outputs) - advice) ** 2
    noisy = advice + JITTER * torch.randn_like(advice)
    likelihood = Normal(outputs["mean"], outputs["log_std"].exp()).log_prob(noisy)
    likelihood += Beta(outputs["alpha"], outputs["beta"]).log_prob((noisy.clamp(-0.98, 0.98) + 1) / 2)
    value_error = ((outputs["value"][:, 0] - returns) / VALUE_UNIT) ** 2
    return (errors * torch.tensor([3.0, 1.0])).mean() - 0.01 * likelihood.mean() + 0.05 * value_error.mean()


class OneHead(nn.Module):
    def __init__(self, pupil: Pupil, names: list[str]) -> None:
        super().__init__()
        self.pupil, self.names = pupil, names

    def forward(self, stacks: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.pupil(stacks)
        return tuple(outputs[name] for name in self.names)


def export(pupil: Pupil, head: str, names: list[str], path: Path) -> None:
    torch.onnx.export(
        OneHead(pupil, names),
        (torch.zeros(1, STACK, SIDE, SIDE),),
        path,
        input_names=["observation"],
        output_names=names,
        dynamic_axes={name: {0: "batch"} for name in ["observation", *names]},
        dynamo=False,
    )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {f"episcope.{k}": v for k, v in {**METADATA, "head": head}.items()})
    onnx.save(model, path)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng, pupil, school = np.random.default_rng(0), Pupil(), School(sys.argv[1])
    optimiser = torch.optim.Adam(pupil.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 1.5e-3, ROUNDS * UPDATES_PER_ROUND, pct_start=0.05
    )
    for number in range(ROUNDS):
        for _ in range(STEPS_PER_ROUND):
            school.drive(pupil if number else None, rng)
        returns = school.returns()
        for _ in range(UPDATES_PER_ROUND):
            steps, cars = rng.integers(school.steps, size=BATCH), rng.integers(CARS, size=BATCH)
            targets = (torch.from_numpy(values[steps, cars]) for values in (school.advice, returns))
            total = loss(pupil(school.stacks(steps, cars)), *targets)
            optimiser.zero_grad()
            total.backward()
            optimiser.step()
            schedule.step()
        pace = school.rewards[school.steps - STEPS_PER_ROUND : school.steps].mean()
        print(f"round {number}: loss {total.item():.4f}, reward per step {pace:.2f}", flush=True)
    school.process.terminate()
    folder = REPOSITORY / "public" / "examples"
    export(pupil, "gaussian", ["mean", "log_std", "value"], folder / "gaussian_CarRacing-v3.onnx")
    export(pupil, "beta", ["alpha", "beta", "value"], folder / "beta_CarRacing-v3.onnx")


if __name__ == "__main__":
    main()
