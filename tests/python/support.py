from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "public/examples"
CARTPOLE = str(EXAMPLES / "ppo_CartPole-v1.zip")
PENDULUM = str(EXAMPLES / "sac_Pendulum-v1.onnx")


def timeless(json):
    """A result's JSON without what a clock gave."""
    if isinstance(json, dict):
        return {name: timeless(value) for name, value in json.items() if name != "seconds"}
    return [timeless(item) for item in json] if isinstance(json, list) else json


def played(act, env, episodes, first_seed=0):
    """The returns of a plain loop in Gymnasium."""
    returns = []
    for seed in range(first_seed, first_seed + episodes):
        observation, total, is_over = env.reset(seed=seed)[0], 0.0, False
        while not is_over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, is_over = total + float(reward), terminated or truncated
        returns.append(total)
    return returns


def greedy(model, normalise=lambda observation: observation):
    return lambda observation: model.predict(normalise(observation), deterministic=True)[0]
