"""Trains the example quadruped's policy: `python -m tools.train_quadruped`.

An evolution strategy tunes the gains of a scripted trot for tracking commands under pushes. A small network
then learns to imitate that trot, on the states that the network itself reaches (DAgger).
"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import mujoco
import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[np.float64]

FOLDER = Path(__file__).parent.parent / "public/examples/quadruped"
TASK = json.loads((FOLDER / "task.json").read_text())
MODEL = mujoco.MjModel.from_xml_path(str(FOLDER / TASK["model"]))
REST = MODEL.key_qpos[0, 7:]
STEP_SECONDS = MODEL.opt.timestep * TASK["decimation"]
PERIOD = TASK["observation"][-1]["period"]
GYRO_SCALE = TASK["observation"][1]["scale"]
ACTION_SCALE = TASK["action"]["scale"]
COMMAND_RANGES = np.array(list(TASK["command"].values()))

LINK = 0.16
HIP_X = np.array([0.16, 0.16, -0.16, -0.16])
HIP_Y = np.array([0.11, -0.11, 0.11, -0.11])
# Diagonal legs move together.
PAIR = np.array([1.0, -1.0, -1.0, 1.0])

# Each gain's first guess, and how far from it the search begins.
GAINS = {
    "height": (0.235, 0.01),
    "lift": (0.06, 0.01),
    "press": (0.0, 0.004),
    "lag": (-0.4, 0.2),
    "stride_x": (1.0, 0.15),
    "stride_y": (1.0, 0.2),
    "stride_yaw": (1.0, 0.2),
    "drift": (0.0, 0.05),
    "correct_x": (0.2, 0.2),
    "correct_y": (0.2, 0.2),
    "correct_yaw": (0.1, 0.1),
    "centre_x": (0.0, 0.01),
    "lean_x": (0.0, 0.015),
    "width": (0.0, 0.01),
    "catch_x": (0.03, 0.03),
    "catch_y": (0.03, 0.03),
    "level_pitch": (0.0, 0.04),
    "level_roll": (0.0, 0.04),
    "damp_pitch": (0.0, 0.003),
    "damp_roll": (0.0, 0.002),
    "stiffen": (0.0, 0.15),
}


def trot(gains: Array, observations: Array) -> Array:
    """Places each foot by the clock, the command and the errors, and solves for the joints."""
    gain = dict(zip(GAINS, gains.T[:, :, None], strict=True))
    columns = observations.T[:, :, None]
    vx, vy, _, roll_rate, pitch_rate, yaw_rate, down_x, down_y, _, want_x, want_y, want_yaw = columns[:12]
    sine, cosine = columns[-2:]
    swing = np.maximum(PAIR * sine, 0)
    stance = np.maximum(-PAIR * sine, 0)
    reach = -PAIR * (cosine * np.cos(gain["lag"]) + sine * np.sin(gain["lag"])) * PERIOD / 4

    turn = gain["stride_yaw"] * want_yaw + gain["correct_yaw"] * (want_yaw - yaw_rate / GYRO_SCALE)
    forward = gain["stride_x"] * want_x + gain["correct_x"] * (want_x - vx) + gain["drift"] - turn * HIP_Y
    sideways = gain["stride_y"] * want_y + gain["correct_y"] * (want_y - vy) + turn * HIP_X
    x = reach * forward + gain["centre_x"] + gain["lean_x"] * want_x + swing * gain["catch_x"] * (vx - want_x)
    y = reach * sideways + gain["width"] * np.sign(HIP_Y) + swing * gain["catch_y"] * (vy - want_y)
    pitch = gain["level_pitch"] * down_x + gain["damp_pitch"] * pitch_rate / GYRO_SCALE
    roll = gain["level_roll"] * down_y - gain["damp_roll"] * roll_rate / GYRO_SCALE
    depth = gain["height"] - gain["lift"] * swing + gain["press"] * stance
    depth = np.maximum(depth + pitch * np.sign(HIP_X) + roll * np.sign(HIP_Y), 0.1)

    below = np.hypot(y, depth)
    bend = np.arccos(np.minimum(np.hypot(x, below) / (2 * LINK), 0.97))
    angles = np.stack([np.arctan2(y, depth), bend - np.arctan2(x, below), -2 * bend], axis=2)
    offsets = angles.reshape(-1, 12) - REST
    return (offsets + gain["stiffen"] * (offsets - observations[:, 12:24])) / ACTION_SCALE


def play(act: Callable[[Array], Array], commands: Array, pushes: Array) -> tuple[Array, Array]:
    """Plays four seconds for each command, with a push halfway. Gives the costs, and all that was seen."""
    robots = [mujoco.MjData(MODEL) for _ in commands]
    for robot in robots:
        mujoco.mj_resetDataKeyframe(MODEL, robot, 0)
    steps = round(4 / STEP_SECONDS)
    costs = np.zeros(len(commands))
    upright = np.ones(len(commands), dtype=bool)
    seen = []
    for step in range(steps):
        if step == steps // 2:
            for robot, push in zip(robots, pushes, strict=True):
                robot.qvel[:2] += push
        state = np.array([np.concatenate([robot.qpos, robot.qvel[:6]]) for robot in robots])
        w, x, y, z = state[:, 3:7].T
        gravity = np.stack([2 * (w * y - x * z), -2 * (w * x + y * z), 2 * (x * x + y * y) - 1], axis=1)
        # The sensors sit at the trunk's origin, so they follow from the state without another mj_forward.
        twist = 2 * np.cross(state[:, 19:22], state[:, 4:7])
        velocity = state[:, 19:22] + w[:, None] * twist + np.cross(twist, state[:, 4:7])
        spin = state[:, 22:25]
        clock = np.sin(2 * np.pi * (step * STEP_SECONDS / PERIOD + np.array([[0, 0.25]] * len(robots))))
        observations = np.hstack(
            [velocity, GYRO_SCALE * spin, gravity, commands, state[:, 7:19] - REST, clock]
        )

        upright &= gravity[:, 2] < -np.cos(np.radians(70))
        errors = (
            np.linalg.norm(velocity[:, :2] - commands[:, :2], axis=1) + abs(spin[:, 2] - commands[:, 2]) / 2
        )
        wobble = np.linalg.norm(gravity[:, :2], axis=1) + np.linalg.norm(spin[:, :2], axis=1) / 20
        costs += np.where(upright, errors + wobble / 2, 3) / steps
        seen.append(observations[upright])

        targets = REST + ACTION_SCALE * act(observations)
        for lane in np.flatnonzero(upright):
            robots[lane].ctrl[:] = targets[lane]
            mujoco.mj_step(MODEL, robots[lane], TASK["decimation"])
    return costs, np.concatenate(seen)


def draw_episodes(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Commands, many of whose parts are zero as under a joystick, and pushes."""
    low, high = COMMAND_RANGES.T
    commands = rng.uniform(low, high, size=(count, 3)) * (rng.random((count, 3)) < 0.7)
    return commands, rng.normal(0, 0.5, size=(count, 2))


def evolve(rng: np.random.Generator, generations: int = 32, population: int = 24, episodes: int = 6) -> Array:
    mean, spread = np.array(list(GAINS.values())).T
    for generation in range(generations):
        noise = rng.normal(size=(population // 2, len(mean)))
        candidates = mean + spread * np.vstack([noise, -noise])
        commands, pushes = (np.tile(drawn, (population, 1)) for drawn in draw_episodes(rng, episodes))
        costs, _ = play(partial(trot, np.repeat(candidates, episodes, axis=0)), commands, pushes)
        costs = costs.reshape(population, episodes).mean(axis=1)
        best = candidates[np.argsort(costs)[: population // 4]]
        spread = np.sqrt(0.8 * spread**2 + 0.2 * ((best - mean) ** 2).mean(axis=0))
        mean = best.mean(axis=0)
        print(f"generation {generation}: median cost {np.median(costs):.3f}", flush=True)
    return mean


def imitate(rng: np.random.Generator, gains: Array, rounds: int = 4) -> torch.nn.Module:
    layers = [torch.nn.Linear(26, 64), torch.nn.ELU(), torch.nn.Linear(64, 64), torch.nn.ELU()]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(64, 12))
    teacher = partial(trot, gains[None])

    def pupil(observations: Array) -> Array:
        return network(torch.tensor(observations, dtype=torch.float32)).detach().numpy()

    seen = np.empty((0, 26))
    for number in range(rounds):
        costs, reached = play(pupil if number else teacher, *draw_episodes(rng, 128))
        print(f"round {number}: mean cost {costs.mean():.3f}", flush=True)
        seen = np.vstack([seen, reached])
        inputs, targets = (torch.tensor(rows, dtype=torch.float32) for rows in (seen, teacher(seen)))
        optimiser = torch.optim.Adam(network.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=5000)
        for batch in torch.randint(len(inputs), (5000, 256)):
            optimiser.zero_grad()
            torch.nn.functional.smooth_l1_loss(network(inputs[batch]), targets[batch], beta=0.05).backward()
            optimiser.step()
            schedule.step()
    print(f"network: mean cost {play(pupil, *draw_episodes(rng, 128))[0].mean():.3f}")
    return network


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    gains = evolve(rng)
    print(dict(zip(GAINS, gains.round(3).tolist(), strict=True)))
    torch.onnx.export(
        imitate(rng, gains),
        (torch.zeros(1, 26),),
        FOLDER / TASK["policy"],
        input_names=["obs"],
        output_names=["actions"],
        dynamo=False,
    )
    print(f"{time.process_time():.0f} s on one core")


if __name__ == "__main__":
    main()
