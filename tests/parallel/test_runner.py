"""Resuming, processes and clusters."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster, get_worker

from micpaper import power
from micpaper.parallel import runner
from micpaper.parallel.runner import Runner
from micpaper.simulation import trials

CALL = {"noise": "gw", "n": 64, "alpha": 0.5, "c": 2, "trials": 5, "levels": [1, 3]}


def test_interrupted_work_resumes_without_repeating_itself(tmp_path, monkeypatch):
    expected, count, calls = power(**CALL), trials._detect, []

    def _detect(study, job):
        calls.append(job)
        if len(calls) == 7:
            time.sleep(1)  # lets the earlier outcomes arrive
            raise KeyboardInterrupt
        return count(study, job)

    monkeypatch.setattr(trials, "_detect", _detect)
    resumable = CALL | {"workers": 1, "checkpoint": tmp_path / "work"}
    with pytest.raises(KeyboardInterrupt):
        power(**resumable)
    before = len(calls)
    xr.testing.assert_equal(power(**resumable), expected)
    assert len(calls) - before in (1, 2)  # the seventh of eight jobs, and perhaps the last


def test_a_killed_run_resumes_to_the_same_result(tmp_path, capsys):
    call = {"noise": "gaussian", "n": 256, "alpha": 0.6, "c": 3, "trials": 100, "null_trials": 100}
    resumable = call | {"checkpoint": str(tmp_path / "work")}
    program = (
        "import os, micpaper; from micpaper.parallel import checkpoint as c\n"
        "c._SECONDS_BETWEEN_WRITES, add, left = -1, c.Checkpoint.add, iter(range(5))\n"
        "c.Checkpoint.add = lambda *a: add(*a) if next(left, 9) < 9 else os.kill(os.getpid(), 9)\n"
        f"micpaper.power(**{resumable!r})"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -9
    xr.testing.assert_equal(power(**resumable), power(**call))
    assert "resuming" in capsys.readouterr().err


def own_functions():
    return CALL | {
        "noise": {"heavy": lambda rng, size: rng.standard_t(3, size)},
        "associations": {"kink": lambda x: abs(x - 0.55), "wave": lambda x: np.sin(9 * x)},
        "statistic": lambda x, y: abs(((x - 0.5) * y).mean(axis=-1)),
    }


def test_a_readers_lambdas_run_in_other_processes(monkeypatch):
    expected = power(**own_functions(), workers=1)
    monkeypatch.setattr(runner, "_LONG_SECONDS", 0)
    xr.testing.assert_equal(power(**own_functions(), workers=2), expected)


@pytest.fixture
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster) as client:
        yield client


def test_a_cluster_that_loses_a_worker_gives_the_local_result(client):
    call, cluster = own_functions() | {"trials": 4000}, client.cluster
    cluster.scale(2)
    client.wait_for_workers(2)
    victim, killed = min(client.run(os.getpid).values()), threading.Event()

    def kill_midway():
        while cluster.scheduler.n_tasks < 40:
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        killed.set()

    threading.Thread(target=kill_midway, daemon=True).start()
    remote = power(**call, scheduler=cluster.scheduler_address)
    assert killed.is_set()
    xr.testing.assert_equal(remote, power(**call))


def test_workers_that_join_late_get_work(client, tmp_path):
    def work(folder, job):
        (folder / str(get_worker().name)).touch()
        time.sleep(0.01 if len(list(folder.iterdir())) > 1 else 0.5)
        return get_worker().name

    with ThreadPoolExecutor() as pool:
        running = pool.submit(Runner(None, client).map, work, tmp_path, range(200), [1] * 200, "")
        client.cluster.scale(1)
        while not (any(tmp_path.iterdir()) or running.done()):
            time.sleep(0.05)
        client.cluster.scale(2)
        names = running.result()
    assert min(names.count(name) for name in (0, 1)) > 20


def test_a_job_that_kills_its_workers_is_a_plain_error(client):
    client.cluster.scheduler.allowed_failures = 0
    client.cluster.scale(1)
    with pytest.raises(OSError, match="killed every dask worker"):
        Runner(None, client).map(lambda *_: __import__("os")._exit(1), None, [0], [1], "")


def test_a_worker_with_another_version_is_refused(client):
    client.cluster.scale(1)
    client.wait_for_workers(1)
    client.run(lambda: setattr(__import__("micpaper"), "__version__", "0.0.9"))
    with pytest.raises(ValueError, match=r"has micpaper 0\.0\.9"):
        power(**CALL, scheduler=client)
