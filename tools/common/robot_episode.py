"""An episode under a task.json, in plain MuJoCo and NumPy, as docs/reference/robots.md defines it."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

Task = dict[str, Any]
USUAL_COMMAND = {"vx": [-0.5, 1], "vy": [-0.3, 0.3], "yaw": [-0.5, 0.5]}
INTEGRATORS = {"Euler": 0, "RK4": 1, "implicit": 2, "implicitfast": 3}


class Episode:
    """The robot's base is its first body, and its joints all have a motor or all a position actuator."""

    def __init__(self, model: Any, task: Task, delay: int = 0) -> None:
        self.model, self.task, self.delay = model, task, delay
        model.opt.timestep = task.get("timestep", model.opt.timestep)
        if "integrator" in task:
            model.opt.integrator = INTEGRATORS[task["integrator"]]
        self.data = mujoco.MjData(model)
        if model.nkey:
            mujoco.mj_resetDataKeyframe(model, self.data, model.key(task.get("start", 0)).id)
        driven = list(model.actuator_trnid[:, 0])
        self.joints = [model.joint(name).id for name in task.get("joints", driven)]
        self.actuators = [driven.index(joint) for joint in self.joints]
        self.positions, self.speeds = model.jnt_qposadr[self.joints], model.jnt_dofadr[self.joints]
        self.data.qpos[self.positions] = task.get("default", self.data.qpos[self.positions])
        self.rest = self.data.qpos[self.positions].copy()
        self.step_seconds = model.opt.timestep * task["decimation"]
        self.has_motors = model.actuator_biastype[0] == mujoco.mjtBias.mjBIAS_NONE
        self.action = np.zeros(len(self.joints))
        self.late_targets = [self.rest] * delay
        self.frames: list[list[np.ndarray]] = []
        self.powers: list[float] = []
        self.saturated: list[np.ndarray] = []

    def rotation(self) -> np.ndarray:
        matrix = np.zeros(9)
        mujoco.mju_quat2Mat(matrix, self.data.qpos[3:7])
        return matrix.reshape(3, 3)

    def signal(self, term: Task, step: int, command: np.ndarray) -> np.ndarray:
        data = self.data
        frame = data.site(term["site"]).xmat.reshape(3, 3) if "site" in term else self.rotation()
        signals: dict[str, Callable[[], np.ndarray]] = {
            "lin_vel": lambda: frame.T @ data.qvel[:3],
            "ang_vel": lambda: data.qvel[3:6],
            "gravity": lambda: frame.T @ [0, 0, -1],
            "sensor": lambda: data.sensor(term["name"]).data,
            "joint_pos": lambda: data.qpos[self.positions] - self.rest,
            "joint_vel": lambda: data.qvel[self.speeds],
            "last_action": lambda: self.action,
            "command": lambda: command,
            "clock": lambda: np.sin(
                2 * np.pi * (step * self.step_seconds / term["period"] + np.array(term["phases"]))
            ),
        }
        value, scale = signals[term["term"]](), np.array(term.get("scale", 1))
        low, high = term.get("clip", [-np.inf, np.inf])
        if self.task.get("scale_first"):
            return np.asarray(np.clip(value * scale, low, high))
        return np.asarray(np.clip(value, low, high) * scale)

    def observe(self, step: int, command: np.ndarray) -> np.ndarray:
        mujoco.mj_forward(self.model, self.data)
        terms = self.task["observation"]
        self.frames.append([self.signal(term, step, command) for term in terms])
        ages = [(at, age) for at, term in enumerate(terms) for age in range(term.get("history", 1))[::-1]]
        if self.task.get("history_order") == "frame":
            ages.sort(key=lambda pair: -pair[1])
        return np.concatenate([self.frames[max(step - age, 0)][at] for at, age in ages]).astype(np.float32)

    def limits(self) -> np.ndarray:
        model, rows = self.model, self.actuators
        gear, gain = np.abs(model.actuator_gear[rows, 0]), model.actuator_gainprm[rows, 0]
        limits = [
            (model.jnt_actfrclimited[self.joints], model.jnt_actfrcrange[self.joints, 1]),
            (model.actuator_forcelimited[rows], model.actuator_forcerange[rows, 1] * gear),
            (
                model.actuator_ctrllimited[rows] & self.has_motors,
                model.actuator_ctrlrange[rows, 1] * gear * gain,
            ),
        ]
        return np.asarray(np.min([np.where(is_on, limit, np.inf) for is_on, limit in limits], axis=0))

    def drive(self) -> None:
        data, settings = self.data, self.task.get("action", {})
        low, high = np.array(settings.get("clip", [-np.inf, np.inf])).T
        wanted = np.clip(self.rest + np.array(settings.get("scale", 1)) * self.action, low, high)
        for _ in range(self.task["decimation"]):
            self.late_targets.append(wanted)
            control, speeds = self.late_targets.pop(0), data.qvel[self.speeds].copy()
            if self.has_motors:
                kp, kd = np.array(settings["kp"]), np.array(settings["kd"])
                torque = kp * (control - data.qpos[self.positions]) - kd * speeds
                control = torque / self.model.actuator_gear[self.actuators, 0]
            data.ctrl[self.actuators] = control
            mujoco.mj_step(self.model, data)
            torques = data.qfrc_actuator[self.speeds]
            self.powers.append(np.abs(torques * speeds).sum())
            self.saturated.append(np.abs(torques) >= 0.99 * self.limits())

    def play(self, policy: Callable[[np.ndarray], np.ndarray], seed: int) -> dict[str, Any]:
        task, data, rng = self.task, self.data, np.random.default_rng(seed)
        ranges = USUAL_COMMAND | task.get("command", {})
        command = np.array([rng.uniform(*ranges[part]) for part in USUAL_COMMAND])
        push, fall = task.get("push"), task.get("fall", {})
        observations, tracking, distance, total, fell = [], [], 0.0, 0.0, False
        for step in range(round(task.get("seconds", 10) / self.step_seconds)):
            if push and step and step % round(push["every"] / self.step_seconds) == 0:
                speed = rng.uniform(*push["speed"])
                angle = np.radians(rng.uniform(*push.get("angle", [0, 360])))
                data.qvel[:2] += speed * np.array([np.cos(angle), np.sin(angle)])
            observations.append(self.observe(step, command))
            self.action, before = policy(observations[-1]).astype(np.float64), data.qpos[:2].copy()
            self.drive()
            distance += float(np.linalg.norm(data.qpos[:2] - before))
            velocity = self.rotation().T @ data.qvel[:3]
            errors = np.array([np.linalg.norm(velocity[:2] - command[:2]), abs(data.qvel[5] - command[2])])
            if step >= round(1 / self.step_seconds):
                tracking.append([velocity[0], *errors])
            is_tilted = self.rotation()[2, 2] < np.cos(np.radians(fall.get("tilt", 70)))
            fell = bool(is_tilted or data.qpos[2] < fall.get("height", -np.inf))
            if fell:
                break
            total += self.step_seconds * float(np.exp(-(errors**2) / 0.25) @ [2 / 3, 1 / 3])
        seconds, power = len(observations) * self.step_seconds, float(np.mean(self.powers))
        weight = self.model.body_subtreemass[1] * np.linalg.norm(self.model.opt.gravity)
        means = np.mean(tracking, axis=0).tolist() if tracking else [None] * 3
        measures = {
            "fell": fell,
            "time_to_fall": seconds if fell else None,
            **dict(zip(["forward_speed", "linear_error", "angular_error"], means, strict=True)),
            "distance": distance,
            "power": power,
            "cost_of_transport": power * seconds / (weight * distance) if distance >= 0.5 else None,
            "saturation": float(np.mean(self.saturated)),
            **{f"command_{part}": value for part, value in zip(USUAL_COMMAND, command, strict=True)},
        }
        names = [self.model.joint(joint).name for joint in self.joints]
        return {
            "return": total,
            "measures": measures,
            "saturation_by_joint": dict(zip(names, np.mean(self.saturated, axis=0).tolist(), strict=True)),
            "fourth_observation": observations[3].tolist(),
        }
