"""Times a plain sim-to-sim loop with MuJoCo and ONNX Runtime on the example quadruped, on one core.

Prints control steps per second, and the mean forward speed that it reached, as JSON.
Usage: python -m tools.bench.robot_baselines
"""

import json
import time

import mujoco
import numpy as np
import onnxruntime

from tools.common.files import REPOSITORY

FOLDER = REPOSITORY / "public" / "examples" / "quadruped"
TASK = json.loads((FOLDER / "task.json").read_text())
MODEL = mujoco.MjModel.from_xml_path(str(FOLDER / TASK["model"]))
STEP_SECONDS = MODEL.opt.timestep * TASK["decimation"]
STEPS = round(TASK["seconds"] / STEP_SECONDS)
COMMAND = (0.5, 0.0, 0.0)
EPISODES, REPEATS = 16, 3


def episode(session: onnxruntime.InferenceSession, command: tuple[float, float, float]) -> np.ndarray:
    """The mean forward speed, sideways speed and yaw rate after the first second."""
    data = mujoco.MjData(MODEL)
    mujoco.mj_resetDataKeyframe(MODEL, data, 0)
    rest = data.qpos[7:].copy()
    _, gyro, *_, clock = TASK["observation"]
    phases = np.array(clock["phases"])
    speeds = []
    for step in range(STEPS):
        mujoco.mj_forward(MODEL, data)
        velocity, spin = data.sensordata[:3], data.sensordata[3:]
        speeds.append((velocity[0], velocity[1], spin[2]))
        sines = np.sin(2 * np.pi * (step * STEP_SECONDS / clock["period"] + phases))
        terms = [velocity, gyro["scale"] * spin, -data.xmat[1, 6:], command, data.qpos[7:] - rest, sines]
        action = session.run(None, {"obs": np.concatenate(terms, dtype=np.float32)[None]})[0][0]
        data.ctrl[:] = rest + TASK["action"]["scale"] * action
        mujoco.mj_step(MODEL, data, TASK["decimation"])
    return np.mean(speeds[round(1 / STEP_SECONDS) :], axis=0)


def main() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(FOLDER / TASK["policy"], options)
    rates = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        speeds = [episode(session, COMMAND) for _ in range(EPISODES)]
        rates.append(EPISODES * STEPS / (time.perf_counter() - started))
    print(json.dumps({"command": COMMAND, "steps_per_second": rates, "forward_speed": speeds[0][0]}))


if __name__ == "__main__":
    main()
