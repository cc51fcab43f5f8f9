import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
COMMAND = [sys.executable, "-m", "episcope_bridge"]


@contextlib.contextmanager
def running(*words):
    """Gives the process, its host and port, and its token."""
    with subprocess.Popen(
        [*COMMAND, *words, "--port", "0"], cwd=HERE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            address, token = process.stdout.readline().strip().removeprefix("http://").split("/#bridge=")
            yield process, address, token
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def bridge():
    with running("own_envs:Faulty", "--kwargs", "label=kept") as (_, address, token):
        yield address, token
