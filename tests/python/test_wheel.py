"""The installed wheel with nothing but its own dependencies. A release runs this on every platform."""

import http.client
import json
import pickle
import shutil
import subprocess
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

import episcope
from tests.python.support import CARTPOLE, EXAMPLES, PENDULUM, timeless

SCRIPTS = Path(sysconfig.get_path("scripts"))


def command(*words, status=0):
    done = subprocess.run([SCRIPTS / "episcope", *map(str, words)], capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def result():
    return episcope.evaluate(CARTPOLE, env="CartPole-v1", episodes=20, seed=3, stochastic=True)


def test_it_holds_both_commands_and_one_version():
    assert command("--version").stdout.split() == ["episcope", version("episcope")]
    assert episcope.__version__ == version("episcope")
    assert "view PATH" in command("--help").stdout
    assert "unexpected argument" in command("eval", CARTPOLE, "--episode", "1", status=2).stderr
    subprocess.run([SCRIPTS / "episcope-bridge", "--help"], check=True, capture_output=True)


def test_importing_it_imports_no_large_library():
    check = "import sys, episcope; assert not {'torch', 'gymnasium', 'pandas', 'ray'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_it_gives_the_command_s_json_as_arrays_and_tables(result):
    flags = "--env", "CartPole-v1", "--episodes", 20, "--seed", 3, "--stochastic", "--json"
    assert timeless(result.json) == timeless(json.loads(command("eval", CARTPOLE, *flags).stdout))
    assert (result.returns.dtype, result.lengths.dtype) == (np.float64, np.int64)
    assert result.summary.mean == result.summary["mean"] == pytest.approx(result.returns.mean())
    table = result.to_pandas()
    assert (
        table["seed"].tolist() == list(range(3, 23)) and table["return"].tolist() == result.returns.tolist()
    )
    assert result.summaries()["ci95_low"].tolist() == [result.summary.ci95[0]]
    assert pickle.loads(pickle.dumps(result)).link() == result.link()


@pytest.mark.parametrize("path", [CARTPOLE, PENDULUM, EXAMPLES / "mazes/oracle_0"])
@pytest.mark.parametrize("stochastic", [False, True])
def test_a_trial_passed_back_gives_the_same_result(path, stochastic):
    first = episcope.evaluate(path, episodes=3, horizon=40, stochastic=stochastic)[0]
    assert first.stochastic == stochastic
    again = episcope.evaluate(path, **first.trial)[0]
    assert (again.returns.tolist(), again.trial) == (first.returns.tolist(), first.trial)


def test_a_link_and_a_workspace_hold_the_policy_that_ran(tmp_path):
    path = shutil.copy(CARTPOLE, tmp_path)
    result = episcope.evaluate(path, episodes=5, title="Balance")
    Path(path).write_bytes(b"overwritten by the next checkpoint")
    saved = result.save(tmp_path / "run.episcope")
    assert episcope.evaluate(saved, episodes=5).returns.tolist() == result.returns.tolist()
    link = result.link("https://example.org/page/")
    shown = json.loads(command("show", link, "--json").stdout)
    assert link.startswith("https://example.org/page/#")
    assert (shown["title"], shown["results"][0]["summary"]["mean"]) == ("Balance", result.summary.mean)
    result.save(saved)
    with pytest.raises(FileExistsError):
        result.save(path)


def test_a_question_names_its_argument_and_costs_no_other_result(tmp_path):
    lone = shutil.copy(EXAMPLES / "hopper/ppo_Hopper-v5.zip", tmp_path)
    with pytest.raises(episcope.QuestionError, match="normalize=False") as asked:
        episcope.evaluate([lone, CARTPOLE], episodes=2)
    assert (asked.value.option, asked.value.choices) == ("normalize", [False])
    assert [one.env for one in asked.value.result] == ["CartPole-v1"]
    assert pickle.loads(pickle.dumps(asked.value)).questions == asked.value.questions
    with pytest.raises(episcope.QuestionError, match="normalize=False"):
        episcope.report(lone, tmp_path / "paper")


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"episode": 5}, TypeError, "did you mean 'episodes'"),
        ({"stochastic": "yes"}, TypeError, "True or False"),
        ({"episodes": -1}, episcope.EpiscopeError, "invalid value '-1' for 'episodes'"),
        ({"episodes": 0}, episcope.EpiscopeError, "from 1 to 10,000,000"),
        ({"env": "CartPol-v1"}, episcope.EpiscopeError, "Did you mean CartPole-v1"),
        ({"env": "Pendulum-v1"}, episcope.EpiscopeError, "does not fit"),
        ({"env": 3}, TypeError, "env takes an id"),
        ({"policy": "--help"}, episcope.EpiscopeError, "cannot read --help"),
        ({"policy": []}, ValueError, "nothing to run"),
        ({"policy": print}, TypeError, "a policy is a path"),
    ],
)
def test_a_mistake_is_named(arguments, kind, message):
    with pytest.raises(kind, match=message):
        episcope.evaluate(**{"policy": CARTPOLE} | arguments)


def test_several_results_are_not_taken_for_one():
    results = episcope.evaluate([PENDULUM, EXAMPLES / "sac_early_Pendulum-v1.onnx"], episodes=3, horizon=20)
    with pytest.raises(ValueError, match="2 results"):
        results.returns  # noqa: B018
    means = results.to_pandas().groupby("policy", sort=False)["return"].mean()
    assert means.tolist() == pytest.approx([one.summary.mean for one in results])
    assert results.statistics.paired[0]["episodes"] == 3


def test_it_reports_progress_while_other_threads_run():
    seen, ticks, is_done = [], [], threading.Event()

    def tick():
        while not is_done.wait(0.001):
            ticks.append(len(seen))

    threading.Thread(target=tick).start()
    episcope.evaluate(CARTPOLE, episodes=300, horizon=100, progress=lambda *counts: seen.append(counts))
    is_done.set()
    assert seen[-1] == (300, 300) and len(set(seen)) > 2
    assert len(set(ticks)) > 2


def test_a_bar_shows_on_request(capsys):
    episcope.evaluate(CARTPOLE, episodes=2, progress=True)
    assert "episodes" in capsys.readouterr().err
    episcope.evaluate(CARTPOLE, episodes=2)
    assert capsys.readouterr() == ("", "")


def test_ctrl_c_stops_the_work_and_not_the_package():
    script = f"""
import _thread, time, episcope
try:
    interrupt = lambda done, _: done and _thread.interrupt_main()
    episcope.evaluate({CARTPOLE!r}, episodes=10**7, backend="cpu", progress=interrupt)
except KeyboardInterrupt:
    while True:
        before = time.process_time()
        time.sleep(0.2)
        if time.process_time() - before < 0.01:
            break
    print(episcope.evaluate({CARTPOLE!r}, episodes=2).summary.episodes)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120).stdout.strip()
        == b"2"
    )


def test_an_executor_gives_the_same_json(result):
    with ThreadPoolExecutor(3) as executor:
        spread = episcope.evaluate(
            CARTPOLE, "CartPole-v1", episodes=20, seed=3, stochastic=True, executor=executor
        )
    assert timeless(spread.json) == timeless(result.json)


def test_inspect_and_report(result, tmp_path):
    paths = [EXAMPLES / "rollout_cartpole.npz", EXAMPLES / "logs.zip"]
    found = episcope.inspect(paths)
    assert found.json == json.loads(command("inspect", *paths, "--json").stdout)
    assert {"return", "r"} <= set(found.to_pandas()["series"])
    assert "<img" in found._repr_html_()
    written = episcope.report(result, tmp_path / "paper")
    assert sorted(written.files) == sorted((tmp_path / "paper").iterdir())
    assert "3–22" in (written.folder / "trials.csv").read_text(encoding="utf-8")  # noqa: RUF001
    portrait = episcope.run("portrait", EXAMPLES / "control/rnn", grid=2, length=5)
    assert np.shape(portrait["portraits"][0]["converged"]) == (2, 2)


def test_stress_gives_the_command_s_json():
    search = episcope.stress(CARTPOLE, push=40, vary={"gravity": (9, 11.5)}, horizon=30, budget=400, seed=1)
    flags = "--push", 40, "--vary", "gravity=9:11.5", "--horizon", 30, "--budget", 400, "--seed", 1, "--json"
    assert timeless(search.json) == timeless(json.loads(command("stress", CARTPOLE, *flags).stdout))
    assert search.ci95[0] < search.probability < search.ci95[1]
    assert search.to_pandas()["step"].tolist() == [failure["step"] for failure in search.failures] != []
    assert json.loads(command("show", search.link(), "--json").stdout)["errors"] == []
    assert "fails with probability" in repr(search) and "<td>pole fell right</td>" in search._repr_html_()
    assert "no failure" in repr(episcope.stress(CARTPOLE, push=0.01, horizon=3, budget=200))


def get(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_view_gives_its_files_only_to_its_own_page():
    policy = EXAMPLES / "hopper/ppo_Hopper-v5.zip"
    with episcope.view(policy, port=0, browser=False) as viewer:
        url, token = viewer.url, {"Authorization": f"Bearer {viewer.url.partition('=')[2]}"}
        assert urlsplit(url).hostname == "127.0.0.1" and b"Episcope" in get(url, "/")[1]
        assert json.loads(get(url, "/opened/", **token)[1]) == [policy.name, "vecnormalize.pkl"]
        assert get(url, "/opened/0", **token) == (200, policy.read_bytes())
        for path in ("/opened/", "/opened/0"):
            assert get(url, path)[0] == get(url, path, Authorization="Bearer wrong")[0] == 403
            assert get(url, path, Host="example.com", **token)[0] == 403
            assert get(url, path, Origin="http://example.com", **token)[0] == 403
        for path in ("/opened/2", "/opened/-1", "/opened/../ppo_CartPole-v1.zip"):
            assert get(url, path, **token)[0] == 404
    with pytest.raises(ConnectionError):
        get(url, "/")
    with pytest.raises(episcope.EpiscopeError, match="cannot read"):
        episcope.view("missing.zip", port=0, browser=False)


def test_the_server_ends_with_a_script_that_is_killed():
    script = f"import episcope, os; episcope.view({CARTPOLE!r}, port=0, browser=False); os._exit(1)"
    url = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    with pytest.raises(ConnectionError):
        for _ in range(600):
            get(url, "/")
            time.sleep(0.1)
