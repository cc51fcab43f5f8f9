"""Trains the maze agents in public/examples/mazes. Usage: python -m tools.train_maze_examples

They imitate scripted teachers in random mazes; none is trained by reinforcement, or on a test maze.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from tools.common.files import REPOSITORY, check_anonymous, empty_folder
from tools.common.mazes import VIEW, MazeAgent, save_run

FORWARD = [(1, 0), (0, 1), (-1, 0), (0, -1)]
LEFT, RIGHT, AHEAD = range(3)
FLOOR, WALL, GOAL = (1, 0, 0), (2, 5, 0), (8, 1, 0)
SEEDS, MEMORY, SEQUENCES, STEPS, BATCH, UPDATES = 3, 24, 600, 48, 32, 700
STRAY_SHARE = 0.12


def random_walls(rng: Any) -> Any:
    """A perfect maze with some of its walls taken out, inside a margin as wide as the view."""
    cells = int(rng.integers(3, 8))
    walls = np.ones((2 * cells + 1, 2 * cells + 1), dtype=bool)
    walls[1, 1], path = False, [(1, 1)]
    while path:
        x, y = path[-1]
        steps = [(dx, dy) for dx, dy in FORWARD if min(x + 2 * dx, y + 2 * dy) > 0]
        steps = [(dx, dy) for dx, dy in steps if max(x + 2 * dx, y + 2 * dy) < len(walls)]
        steps = [(dx, dy) for dx, dy in steps if walls[x + 2 * dx, y + 2 * dy]]
        if not steps:
            path.pop()
            continue
        dx, dy = steps[rng.integers(len(steps))]
        walls[x + dx, y + dy] = walls[x + 2 * dx, y + 2 * dy] = False
        path.append((x + 2 * dx, y + 2 * dy))
    walls[1:-1, 1:-1] &= rng.random(walls[1:-1, 1:-1].shape) > rng.choice([0, 0.2, 0.5, 0.8])
    return np.pad(walls, VIEW, constant_values=True)


@dataclass
class Walker:
    walls: Any
    pose: tuple[int, int, int]

    def is_free(self, ahead: int, right: int) -> bool:
        x, y, heading = self.pose
        dx, dy = FORWARD[heading]
        return not self.walls[x + ahead * dx - right * dy, y + ahead * dy + right * dx]

    def after(self, action: int) -> tuple[int, int, int]:
        x, y, heading = self.pose
        if action != AHEAD:
            return x, y, (heading + (1 if action == RIGHT else 3)) % 4
        dx, dy = FORWARD[heading]
        return (x + dx, y + dy, heading) if self.is_free(1, 0) else self.pose

    def view(self, codes: Any) -> Any:
        x, y, heading = self.pose
        dx, dy = FORWARD[heading]
        right, ahead = np.arange(VIEW)[:, None] - VIEW // 2, VIEW - 1 - np.arange(VIEW)[None, :]
        image = codes[x + ahead * dx - right * dy, y + ahead * dy + right * dx]
        image[VIEW // 2, -1] = FLOOR
        return image


def actions_to_goal(walls: Any, goal: tuple[int, int]) -> dict[tuple[int, int, int], int]:
    needed = {(*goal, heading): 0 for heading in range(4)}
    queue = deque(needed)
    while queue:
        x, y, heading = pose = queue.popleft()
        dx, dy = FORWARD[heading]
        for before in [(x, y, (heading + 1) % 4), (x, y, (heading + 3) % 4), (x - dx, y - dy, heading)]:
            if before not in needed and not walls[before[:2]]:
                needed[before] = needed[pose] + 1
                queue.append(before)
    return needed


def follow_right_wall(walker: Walker, previous: int) -> int:
    has_just_turned = previous == RIGHT and walker.is_free(1, 0)
    if not has_just_turned and walker.is_free(0, 1) and not walker.is_free(-1, 1):
        return RIGHT
    return AHEAD if walker.is_free(1, 0) else LEFT


def lesson(teacher: str, rng: Any) -> list[tuple[Any, int, int]]:
    """Views, headings and the teacher's actions. The walker strays now and then, to learn the way back."""
    walls = random_walls(rng)
    free = np.argwhere(~walls)
    start, goal = ((int(x), int(y)) for x, y in free[rng.choice(len(free), 2, replace=False)])
    needed, walker = actions_to_goal(walls, goal), Walker(walls, (*start, int(rng.integers(4))))
    if walker.pose not in needed:
        return []
    codes = np.where(walls[..., None], WALL, FLOOR)
    codes[goal] = GOAL
    steps: list[tuple[Any, int, int]] = []
    taken = AHEAD
    while needed[walker.pose] and len(steps) < STEPS:
        image = walker.view(codes)
        best = min([AHEAD, LEFT, RIGHT], key=lambda action: needed[walker.after(action)])
        is_near = needed[walker.pose] < 9 and (image[..., 0] == GOAL[0]).any()
        action = best if teacher == "oracle" or is_near else follow_right_wall(walker, taken)
        steps.append((image, walker.pose[2], action))
        taken = int(rng.integers(3)) if rng.random() < STRAY_SHARE else action
        walker.pose = walker.after(taken)
    return steps


def train(teacher: str, seed: int) -> MazeAgent:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    images, headings = np.zeros((STEPS, SEQUENCES, VIEW, VIEW, 3)), np.zeros((STEPS, SEQUENCES))
    labels = np.full((STEPS, SEQUENCES), -100)
    for column in range(SEQUENCES):
        for row, step in enumerate(lesson(teacher, rng)):
            images[row, column], headings[row, column], labels[row, column] = step
    agent = MazeAgent("lstm", MEMORY)
    optimiser = torch.optim.Adam(agent.parameters(), 1e-2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1.5e-2, total_steps=UPDATES)
    for _ in range(UPDATES):
        chosen = rng.choice(SEQUENCES, BATCH)
        logits, *_ = agent(images[:, chosen].reshape(-1, VIEW, VIEW, 3), headings[:, chosen], steps=STEPS)
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, torch.as_tensor(labels[:, chosen]).reshape(-1)).backward()
        optimiser.step()
        schedule.step()
    return agent


def main() -> None:
    folder = empty_folder(REPOSITORY / "public" / "examples" / "mazes")
    for teacher in ["follower", "oracle"]:
        for seed in range(SEEDS):
            settings = {"seed": seed, "recurrent_arch": "lstm", "recurrent_hidden_size": MEMORY}
            save_run(
                folder / f"{teacher}_{seed}", {"agent": train(teacher, seed)}, UPDATES, {"args": settings}
            )
    check_anonymous(folder)


if __name__ == "__main__":
    main()
