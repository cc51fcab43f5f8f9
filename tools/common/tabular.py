"""Q-learning on Gymnasium's toy-text tasks, and dynamic programming on their own transitions."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from gymnasium.envs.toy_text import blackjack

Transitions = dict[Any, dict[int, list[tuple[float, Any, float, bool]]]]
"""As Gymnasium's `P`."""


def q_learning(env: Any, episodes: int, index: Callable[[Any], Hashable] = lambda obs: obs) -> dict[Any, Any]:
    """With seed 0, a discount of 0.99, a learning rate of 0.1, and ε falling from 1 to 0.05."""
    rng, actions = np.random.default_rng(0), int(env.action_space.n)
    table: dict[Any, Any] = defaultdict(lambda: np.zeros(actions))
    env.reset(seed=0)
    for episode in range(episodes):
        state, epsilon = index(env.reset()[0]), max(0.05, 1 - 1.5 * episode / episodes)
        for _ in range(200):
            action = int(rng.integers(actions) if rng.random() < epsilon else np.argmax(table[state]))
            obs, reward, terminated, truncated, _ = env.step(action)
            later = 0 if terminated else table[index(obs)].max()
            table[state][action] += 0.1 * (reward + 0.99 * later - table[state][action])
            state = index(obs)
            if terminated or truncated:
                break
    return dict(table)


def as_array(table: dict[Any, Any], *states: int) -> np.ndarray:
    array = np.zeros((*states, len(next(iter(table.values())))))
    for state, row in table.items():
        array[state] = row
    return array


def blackjack_transitions(game: Any) -> tuple[Transitions, dict[Any, float]]:
    """Blackjack has no `P`, so its hands are played out. A state also says if the hand is a natural."""

    @cache
    def endings(hand: tuple[int, ...]) -> dict[Any, tuple[tuple[int, ...], float]]:
        if blackjack.sum_hand(hand) >= 17:
            return {(blackjack.score(hand), blackjack.is_natural(hand)): (hand, 1.0)}
        found: dict[Any, tuple[tuple[int, ...], float]] = {}
        for card in blackjack.deck:
            for kind, (last, chance) in endings(tuple(sorted((*hand, card)))).items():
                found[kind] = (last, found.get(kind, ((), 0.0))[1] + chance / 13)
        return found

    def stick(hand: list[int], dealer: tuple[int, ...]) -> float:
        game.player, game.dealer = hand, list(dealer)
        return float(game.step(0)[1])

    transitions: Transitions = {}

    def visit(hand: list[int], shown: int) -> Any:
        state = ((blackjack.sum_hand(hand), shown, blackjack.usable_ace(hand)), blackjack.is_natural(hand))
        if state not in transitions and not blackjack.is_bust(hand):
            hits = [([*hand, card], blackjack.is_bust([*hand, card])) for card in blackjack.deck]
            transitions[state] = {
                0: [(chance, state, stick(hand, last), True) for last, chance in endings((shown,)).values()],
                1: [(1 / 13, visit(more, shown), -float(is_bust), is_bust) for more, is_bust in hits],
            }
        return state

    starts: dict[Any, float] = defaultdict(float)
    for shown, *hand in product(blackjack.deck, repeat=3):
        starts[visit(hand, shown)] += 13.0**-3
    return transitions, starts


def solve(env: Any, policy: Callable[[Any], Any], horizon: int) -> dict[str, Any]:
    """`policy` gives the chance of each action at an observation. The fields are those of `exact`."""
    game = env.unwrapped
    if hasattr(game, "P"):
        transitions, starts = game.P, dict(enumerate(game.initial_state_distrib))
        observations = list(transitions)
    else:
        transitions, starts = blackjack_transitions(game)
        observations = [obs for obs, _ in transitions]
    places, actions = {state: place for place, state in enumerate(transitions)}, int(game.action_space.n)
    moves = np.zeros((len(places), actions, len(places)))
    rewards, successes = np.zeros(moves.shape[:2]), np.zeros(moves.shape[:2])
    for (state, place), action in product(places.items(), range(actions)):
        for chance, following, reward, terminated in transitions[state][action]:
            rewards[place, action] += chance * reward
            if not terminated:
                moves[place, action, places[following]] += chance
            elif "Lake" in env.spec.id:
                successes[place, action] += chance * (game.desc.flat[following] == b"G")
            else:
                successes[place, action] += chance * (reward > 0 or "Cliff" in env.spec.id)
    start = np.array([starts.get(state, 0.0) for state in places])
    chances = np.array([policy(obs) for obs in observations], float)

    own, own_success, best, best_success = np.zeros((4, len(places)))
    optimal_q = []
    for _ in range(horizon):
        own = (chances * (rewards + moves @ own)).sum(1)
        own_success = (chances * (successes + moves @ own_success)).sum(1)
        optimal_q.append(rewards + moves @ best)
        best = optimal_q[-1].max(1)
        is_best = optimal_q[-1] > best[:, None] - 1e-12
        best_success = np.where(is_best, successes + moves @ best_success, 0).max(1)

    here, visits, totals = start, np.zeros(len(places)), np.zeros(rewards.shape)
    for q in reversed(optimal_q):
        visits, totals = visits + here, totals + here[:, None] * q
        here = np.einsum("s,sa,sat->t", here, chances, moves)
    is_reachable = start > 0
    for _ in places:
        is_reachable = is_reachable | moves[is_reachable].any((0, 1))
    at_a_visit = np.divide(totals, visits[:, None], out=optimal_q[-1].copy(), where=visits[:, None] > 0)
    losses = (chances * (at_a_visit.max(1, keepdims=True) - at_a_visit)).sum(1)
    is_worse = is_reachable & (losses > 1e-9 * np.maximum(1, abs(at_a_visit.max(1))))
    worse = [
        [*np.ravel(observations[place]), losses[place], visits[place]] for place in np.flatnonzero(is_worse)
    ]
    return {
        "expected_return": start @ own,
        "success_rate": start @ own_success,
        "optimal_return": start @ best,
        "optimal_success_rate": start @ best_success,
        "state_count": is_reachable.sum(),
        "worse_count": len(worse),
        # The observation, the loss and the visits of the costliest.
        "worse": sorted(worse, key=lambda row: -row[-2] * row[-1])[:5],
    }
