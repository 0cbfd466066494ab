"""Real worker processes, a real cluster on loopback, and real signals."""

import os
import signal
import subprocess
import sys
import time

import pytest

import pod_logic as pod
from pod_logic.discovery.methods import METHODS
from pod_logic.experiments.results import load_results

psutil = pytest.importorskip("psutil")
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def first_source(sources, settings):
    return sources[:1]


@pytest.fixture
def with_own_method(study, monkeypatch):
    """No worker can import this module."""
    monkeypatch.setitem(METHODS, "first", first_source)
    return study('methods = ["q-learning", "rtops", "first"]')


def test_any_number_of_workers_writes_the_same_bytes(with_own_method, tmp_path):
    written = []
    for jobs in (1, 2):
        pod.run_study(with_own_method, out := tmp_path / f"out-{jobs}", jobs=jobs)
        written.append({path.relative_to(out): path.read_bytes() for path in out.rglob("*.*")})
    assert written[0] == written[1]
    assert len(written[0]) == 4 + 2 + 5


def test_a_dask_cluster_gives_the_same_results(with_own_method):
    distributed = pytest.importorskip("distributed")

    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", worker_dashboard_address="127.0.0.1:0", **quiet
    ) as cluster:
        found = pod.run_study(with_own_method, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 4
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        assert {each.laddr.ip for process in family for each in process.net_connections("tcp")} == {"127.0.0.1"}
    assert found.runs.equals(pod.run_study(with_own_method, jobs=1).runs)


def test_without_dask_the_error_says_how_to_get_it(study, cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    finished = cli("experiment", study(), "-o", tmp_path / "out", "--scheduler", "inproc://unused")
    assert finished.status == 1
    assert 'pip install ".[dask]"' in finished.err


@posix
def test_interruptions_lose_no_finished_trial(study, tmp_path):
    path, out = study("trials = 100"), tmp_path / "out"
    command = [sys.executable, "-m", "pod_logic", "experiment", path, "-o", out, "-j", "2"]

    def interrupt(act):
        saved = set(out.glob("trials/*.parquet"))
        child = psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
        while len(set(out.glob("trials/*.parquet"))) < len(saved) + 2:
            assert child.poll() is None, child.stderr.read()
            time.sleep(0.005)
        act(child)
        # The pipe closes only when every worker has gone too.
        messages = child.communicate(timeout=60)[1]
        assert saved < set(out.glob("trials/*.parquet"))
        assert "Traceback" not in messages
        return child.returncode, messages

    def kill_a_worker(child):
        next(each for each in child.children() if "LokyProcess" in " ".join(each.cmdline())).kill()

    status, messages = interrupt(lambda child: os.killpg(child.pid, signal.SIGINT))
    assert (status, "Finished trials are saved" in messages, "Warning" in messages) == (130, True, False)
    status, messages = interrupt(kill_a_worker)
    assert (status, "a worker was killed" in messages) == (1, True)
    assert interrupt(lambda child: child.kill())[0] == -signal.SIGKILL
    pod.run_study(path, out, jobs=1)
    assert load_results(out).runs.equals(pod.run_study(path, jobs=1).runs)
