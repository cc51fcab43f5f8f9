"""The page's requests, for tests that stand in for it."""

import multiprocessing

import numpy as np

from episcope_bridge import session, wire
from episcope_bridge.catalogue import describe
from episcope_bridge.environments import Recipe
from episcope_bridge.tapes import Shelf


def opening(env, copies=1, taping=session.LIVE):
    return (
        wire.number(session.OPEN)
        + wire.text(env)
        + wire.number(copies)
        + wire.number(taping)
        + wire.text("run")
    )


def moving(moves, seeds, actions):
    rows = np.array(actions, "<f4")
    return (
        wire.number(session.MOVE)
        + wire.blob(bytes(moves))
        + wire.items(seeds, wire.number)
        + wire.array(rows)
    )


def refusal(reply):
    assert reply[:1] == wire.FAILED
    return wire.Reader(reply[1:]).text()


def moments(reply):
    """The ends, and a row of numbers and of observations for each."""
    assert reply[:1] == wire.OK, refusal(reply)
    reader = wire.Reader(reply[1:])
    ends = list(reader.blob())
    numbers = np.frombuffer(reader.take(8 * reader.number()), "<f8").reshape(len(ends), -1)
    kind = "u1" if reader.number() else "<f4"
    return ends, numbers, np.frombuffer(reader.blob(), kind).reshape(len(ends), -1)


def session_of(target, folder, most_bytes=1 << 30, **options):
    """A session without a server, and the environment that it serves."""
    served = describe(Recipe(target), **options)
    return session.Session([served], Shelf(folder, most_bytes, multiprocessing.Value("q", 0))), served
