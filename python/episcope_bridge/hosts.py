"""The subprocesses. Each takes over one of the page's WebSockets, so that a step passes through no relay."""

import contextlib
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from multiprocessing.connection import wait
from typing import Any

from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.server import ServerProtocol

from . import wire
from .catalogue import Served
from .session import Session
from .tapes import Shelf

# Forking is unsafe once a simulator or a thread has started.
CONTEXT = multiprocessing.get_context("spawn")
LONGEST_MESSAGE_BYTES = 1 << 26
SECONDS_BETWEEN_CHECKS = 2.0
CLOSE_FRAME = b"\x88"


def _flush(protocol: ServerProtocol, connection: socket.socket) -> None:
    for data in filter(None, protocol.data_to_send()):
        connection.sendall(data)


def _converse(connection: socket.socket, session: Session) -> None:
    protocol, parts = ServerProtocol(state=State.OPEN, max_size=LONGEST_MESSAGE_BYTES), []
    while protocol.state is State.OPEN and (data := connection.recv(1 << 16)):
        protocol.receive_data(data)
        for frame in protocol.events_received():
            if isinstance(frame, Frame) and frame.opcode in (Opcode.BINARY, Opcode.TEXT, Opcode.CONT):
                parts.append(frame.data)
                if frame.fin and protocol.state is State.OPEN:
                    protocol.send_binary(session.answer(b"".join(parts)))
                    parts.clear()
        _flush(protocol, connection)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(SECONDS_BETWEEN_CHECKS)
        os._exit(1)


def _host(pipe: Any, catalogue: list[Served], shelf: Shelf) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for served in catalogue:
        # The imports are done while the user is still choosing a policy. A fault will recur on first use.
        with contextlib.suppress(Exception):
            served.recipe.parameters()
    with contextlib.closing(Session(catalogue, shelf)) as session, contextlib.suppress(EOFError, OSError):
        while True:
            with pipe.recv() as connection, contextlib.suppress(ConnectionError):
                connection.setblocking(True)
                _converse(connection, session)
            pipe.send(None)


def _refuse(connection: socket.socket, message: str) -> None:
    """Answers the request that is waiting, if there is one."""
    protocol = ServerProtocol(state=State.OPEN)
    protocol.send_binary(wire.failure(message))
    protocol.send_close(1011)
    with contextlib.suppress(OSError):
        _flush(protocol, connection)


def _is_abandoned(connection: socket.socket) -> bool:
    try:
        flags = socket.MSG_PEEK | getattr(socket, "MSG_DONTWAIT", 0)
        return bool(wait([connection], 0)) and connection.recv(1, flags) in (b"", CLOSE_FRAME)
    except OSError as error:
        return not isinstance(error, BlockingIOError)


class Host:
    def __init__(self, catalogue: list[Served], shelf: Shelf) -> None:
        self._pipe, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_host, args=(theirs, catalogue, shelf))
        self.process.start()
        theirs.close()

    def serve(self, connection: socket.socket) -> bool:
        """Returns when the connection has ended, and tells whether the process can serve another."""
        with contextlib.suppress(EOFError, OSError):
            self._pipe.send(connection)
            was_abandoned = False
            while not wait([self._pipe, self.process.sentinel], SECONDS_BETWEEN_CHECKS):
                is_abandoned = _is_abandoned(connection)
                # The page has cancelled, and the environment is stuck in a step.
                if was_abandoned and is_abandoned:
                    self.process.kill()
                was_abandoned = is_abandoned
            if self._pipe.poll():
                return self._pipe.recv() is None
        self.process.join()
        code = self.process.exitcode or 0
        cause = (signal.strsignal(-code) or f"signal {-code}") if code < 0 else f"exit status {code}"
        _refuse(connection, f"the environment's process ended ({cause}); the bridge's terminal may say why")
        return False


class Hosts:
    def __init__(self, catalogue: list[Served], shelf: Shelf, ready: int, most: int) -> None:
        self._catalogue, self._shelf, self._most = catalogue, shelf, most
        self._lock = threading.Lock()
        self._all = [Host(catalogue, shelf) for _ in range(ready)]
        self._idle = list(self._all)

    def _take(self) -> Host | None:
        with self._lock:
            self._all = [host for host in self._all if host.process.is_alive()]
            self._idle = [host for host in self._idle if host in self._all]
            if not self._idle and len(self._all) < self._most:
                self._all.append(Host(self._catalogue, self._shelf))
                return self._all[-1]
            return self._idle.pop() if self._idle else None

    def serve(self, connection: socket.socket) -> None:
        if not (host := self._take()):
            _refuse(connection, f"the bridge already has {self._most} processes; close its other tabs")
        elif host.serve(connection):
            with self._lock:
                self._idle.append(host)

    def close(self) -> None:
        with self._lock:
            self._most, deadline = 0, time.monotonic() + SECONDS_BETWEEN_CHECKS
            for host in self._all:
                host.process.terminate()
            for host in self._all:
                host.process.join(max(0, deadline - time.monotonic()))
                host.process.kill()
