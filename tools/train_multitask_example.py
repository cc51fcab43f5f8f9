"""Trains the navigation example with HIU-SAC. Usage: python -m tools.train_multitask_example"""

import copy
import csv

import torch
from torch import Tensor

from tools.common.files import REPOSITORY, check_anonymous, empty_folder
from tools.common.multitask import (
    ENV_PARAMS,
    Policy,
    QFunction,
    log_columns,
    save_iteration,
    save_variant,
    step,
)

SEED, WIDTH, HORIZON, DISCOUNT = 0, 32, 30, 0.99
ITERATIONS, ROLLOUTS, UPDATES, BATCH = 75, 10, 100, 128
TASKS = 3


def sample(policy: Policy, observations: Tensor) -> tuple[Tensor, Tensor]:
    """An action for each task, and its log-probability."""
    means, stds, _ = policy(observations)
    normal = torch.distributions.Normal(means, stds, validate_args=False)
    raw = normal.rsample()
    actions = raw.tanh()
    return actions, (normal.log_prob(raw) - torch.log(1 - actions**2 + 1e-6)).sum(-1)  # type: ignore[no-untyped-call]


def own_values(critics: list[QFunction], observations: Tensor, actions: Tensor) -> Tensor:
    """Each task's head at that task's action, by the most cautious critic."""
    repeated = observations[:, None].expand(-1, TASKS, -1)
    return torch.stack([critic(repeated, actions).diagonal(dim1=1, dim2=2) for critic in critics]).amin(0)


@torch.no_grad()
def play(policy: Policy, task: int, explores: bool) -> list[Tensor]:
    """Observations, actions, next observations, rewards and ends of rollouts that go on past the goal."""
    positions = torch.tensor(ENV_PARAMS["init_position"]) + ENV_PARAMS["init_sigma"] * torch.randn(
        ROLLOUTS, 2
    )
    if explores:
        # Half start anywhere, so that the maps mean something away from the usual path.
        positions[::2] = 14 * torch.rand(ROLLOUTS // 2, 2) - 7
    steps = []
    for _ in range(HORIZON):
        actions = (sample(policy, positions)[0] if explores else policy(positions)[0].tanh())[:, task]
        after, rewards, done = step(positions, actions, ENV_PARAMS)
        steps.append((positions, actions, after, rewards, done.float()))
        positions = after
    return [torch.cat(column) for column in zip(*steps, strict=True)]


class Learner:
    def __init__(self) -> None:
        self.policy = Policy((2, 2), TASKS - 1, "product", WIDTH)
        self.critics = [QFunction(4, TASKS, WIDTH) for _ in range(2)]
        self.targets = copy.deepcopy(self.critics)
        self.log_alphas = torch.zeros(TASKS, requires_grad=True)
        self.actor_weights = [*self.policy.parameters(), self.log_alphas]
        self.critic_weights = [weight for critic in self.critics for weight in critic.parameters()]
        self.actor_optimiser = torch.optim.Adam(self.actor_weights, lr=4e-4, fused=True)
        self.critic_optimiser = torch.optim.Adam(self.critic_weights, lr=2e-3, fused=True)

    def update(self, batch: list[Tensor]) -> None:
        observations, actions, after, rewards, done = batch
        alphas = self.log_alphas.detach().exp()
        with torch.no_grad():
            next_actions, log_probs = sample(self.policy, after)
            wanted = rewards + DISCOUNT * (1 - done) * (
                own_values(self.targets, after, next_actions) - alphas * log_probs
            )
        self.critic_optimiser.zero_grad()
        errors = torch.stack(
            [(critic(observations, actions) - wanted).square().mean() for critic in self.critics]
        )
        torch.autograd.backward(errors.sum())
        self.critic_optimiser.step()

        chosen, log_probs = sample(self.policy, observations)
        loss = (alphas * log_probs - own_values(self.critics, observations, chosen)).mean()
        self.actor_optimiser.zero_grad()
        # The temperatures steer each task's entropy towards -1.
        torch.autograd.backward(
            loss - (self.log_alphas * (log_probs.detach() - 1)).mean(), inputs=self.actor_weights
        )
        self.actor_optimiser.step()
        with torch.no_grad():
            slow = (weight for target in self.targets for weight in target.parameters())
            for target_weight, weight in zip(slow, self.critic_weights, strict=True):
                target_weight.lerp_(weight, 0.01)

    @torch.no_grad()
    def report(self, observations: Tensor) -> dict[str, float]:
        actions, log_probs = sample(self.policy, observations)
        row = log_columns("Alpha", self.log_alphas.exp()) | log_columns("Entropy", -log_probs.mean(0))
        for component in range(2):
            row |= log_columns(f"Mean Action {component:02d}", actions[..., component].mean(0))
            row |= log_columns(
                f"Std Action {component:02d}", self.policy(observations)[1][..., component].mean(0)
            )
        returns = [
            play(self.policy, task, explores=False)[3][:, task].sum() / ROLLOUTS for task in range(TASKS)
        ]
        return row | log_columns("Test Returns Mean", torch.stack(returns), mark="")


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    run, learner = empty_folder(REPOSITORY / "public/examples/navigation"), Learner()
    networks: dict[str, torch.nn.Module] = {"policy": learner.policy, "qf1": learner.critics[0]}
    memory = play(learner.policy, -1, explores=True)
    rows = [{"Episode": 0, "Accumulated Training Steps": 0} | learner.report(memory[0])]
    for iteration in range(ITERATIONS):
        memory = [
            torch.cat(pair) for pair in zip(memory, play(learner.policy, -1, explores=True), strict=True)
        ]
        for picked in torch.randint(len(memory[0]), (UPDATES, BATCH)):
            learner.update([column[picked] for column in memory])
        progress = {"Episode": iteration, "Accumulated Training Steps": (iteration + 1) * UPDATES}
        rows.append(progress | learner.report(memory[0][-ROLLOUTS * HORIZON :]))
        print(iteration, rows[-1]["Test Returns Mean"], flush=True)
        if iteration % 25 == 0:
            save_iteration(run, f"itr_{iteration:03d}", networks)
    save_iteration(run, "last_itr", networks)
    settings = {"combination_method": "product", "discount": DISCOUNT, "max_horizon": HORIZON, "seed": SEED}
    save_variant(run, "navigation2d", ENV_PARAMS, settings | {"nets_hidden_size": WIDTH})
    with (run / "progress.csv").open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    check_anonymous(run)


if __name__ == "__main__":
    main()
