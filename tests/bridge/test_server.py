"""The real command: who may connect, and what becomes of its processes."""

import http.client
import subprocess
import time
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from episcope_bridge import wire
from episcope_bridge.session import RESET, STEP
from tests.bridge.conftest import COMMAND, HERE, running
from tests.bridge.support import moving, opening, refusal


def socket_to(address, token, origin=...):
    origin = f"http://{address}" if origin is ... else origin
    protocols = ["episcope-bridge", token] if token else None
    return connect(f"ws://{address}/bridge", origin=origin, subprotocols=protocols, proxy=None)


def ask(socket, request):
    socket.send(request)
    return socket.recv(30)


def get(address, path, **headers):
    connection = http.client.HTTPConnection(address)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read() if response.status != 101 else b""


def test_it_serves_the_site_without_the_token_in_it(bridge):
    address, token = bridge
    status, page = get(address, "/")
    assert address.startswith("127.0.0.1:") and len(token) >= 32
    assert status == 200 and b'name="episcope-bridge"' in page and token.encode() not in page


@pytest.mark.parametrize("path", ["/../pyproject.toml", "/%2e%2e/server.py", "/examples/", "/own_envs.py"])
def test_it_serves_nothing_else(bridge, path):
    assert get(bridge[0], path)[0] == 404


@pytest.mark.parametrize("host", ["example.com", "127.0.0.1.example.com", "localhost.example.com:80", ""])
def test_another_host_name_is_refused(bridge, host):
    assert get(bridge[0], "/", Host=host)[0] == 403


def test_a_forwarded_port_may_have_another_number(bridge):
    address, token = bridge
    headers = {
        "Host": "localhost:9999",
        "Origin": "http://localhost:9999",
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Protocol": f"episcope-bridge, {token}",
    }
    assert get(address, "/bridge", **headers)[0] == 101
    assert (
        get(address, "/bridge", **headers | {"Host": "example.com", "Origin": "http://example.com"})[0] == 403
    )


def test_a_socket_needs_the_token_and_the_page_s_own_origin(bridge):
    address, token = bridge
    wrong = [(None, ...), ("0" * len(token), ...), (token[:-1], ...)]
    for given, origin in wrong + [(token, other) for other in (None, "null", "http://127.0.0.1:1")]:
        with pytest.raises(InvalidStatus, match="403"):
            socket_to(address, given, origin)
    with socket_to(address, token) as socket:
        assert b"own_envs.Faulty" in ask(socket, b"\0")


@pytest.mark.parametrize(
    ("env", "why"),
    [
        ("CartPole-v1", "was not started with"),
        ("own_envs.Walk", "was not started with"),
        ("own_envs.Faulty:label=1", "may not set the argument 'label'"),
        ("own_envs.Faulty:render_mode=1", "may not set"),
        ('own_envs.Faulty:stride="text"', "only to numbers"),
    ],
)
def test_the_page_chooses_only_what_the_command_line_named(bridge, env, why):
    with socket_to(*bridge) as socket:
        assert why in refusal(ask(socket, opening(env)))
        assert ask(socket, opening("own_envs.Faulty:stride=0.2")) == wire.OK


def begin(socket, seed):
    ask(socket, opening("own_envs.Faulty"))
    ask(socket, moving([RESET], [seed], [0, 0]))
    socket.send(moving([STEP], [], [0, 0]))


def test_a_process_that_dies_is_reported_and_replaced(bridge):
    with socket_to(*bridge) as socket:
        begin(socket, 1040)
        assert "process ended (exit status 3)" in refusal(socket.recv(30))
    with socket_to(*bridge) as socket:
        begin(socket, 0)
        assert socket.recv(30)[:1] == wire.OK


def hosts_of(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    children = [Path("/proc", child) for one in lists for child in one.read_text().split()]
    return [child for child in children if b"spawn_main" in (child / "cmdline").read_bytes()]


def have_ended(hosts, spared=0):
    def is_running(host):
        try:
            return bool((host / "cmdline").read_bytes())
        except OSError:
            return False

    deadline = time.monotonic() + 30
    while sum(map(is_running, hosts)) > spared and time.monotonic() < deadline:
        time.sleep(0.1)
    return bool(hosts) and sum(map(is_running, hosts)) == spared


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it lists processes through /proc")
def test_no_process_outlives_its_use():
    with running("own_envs:Faulty") as (process, address, token):
        with socket_to(address, token) as socket:
            begin(socket, 2040)
            with pytest.raises(TimeoutError):
                socket.recv(1)
            hosts = hosts_of(process)
        # One is stuck in a step. The others were started ahead, and wait for the next run.
        assert have_ended(hosts, spared=len(hosts) - 1)
        with socket_to(address, token) as socket:
            ask(socket, b"\0")
            hosts = hosts_of(process)
            process.terminate()
            assert have_ended(hosts)


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["Cartpole-v1"], "Did you mean: `CartPole`"),
        (["absent_module:make"], "there is no module 'absent_module'"),
        (["own_envs.py"], "as in own_envs.py:make_env"),
        (["own_envs:absent"], "has no function or class 'absent'"),
        (["time:time"], "float is not an environment"),
        (["own_envs:Walk", "--kwargs", "pace=2"], "unexpected keyword argument 'pace'"),
        (["own_envs:Walk", "--kwargs", "pace"], "takes name=value"),
        (["own_envs:Walk", "--variant", "own_envs.py"], "is not JSON"),
    ],
)
def test_a_bad_command_says_why(words, why):
    result = subprocess.run([*COMMAND, *words], cwd=HERE, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and why in result.stderr
