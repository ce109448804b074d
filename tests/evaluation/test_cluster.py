import os
import signal
import threading
from functools import partial

import psutil
import pytest
import tiny
from distributed import Client, LocalCluster
from toys import logistic, results, reviews

import whyword
from whyword.cli import main
from whyword.evaluation.cluster import _local_client

pytestmark = pytest.mark.slow
TEXTS = reviews(24)
OPTIONS = {"methods": ["omission", "lime"], "budget": 40}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as connected:
        yield connected


def test_a_worker_that_is_killed_costs_only_a_retry(client, tmp_path):
    killed = tmp_path / "killed"

    def fatal_once(texts):
        if len(texts) > 1 and "n12" in texts[-1] and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return logistic(texts)

    run = whyword.evaluate(fatal_once, TEXTS, client=client, out=tmp_path / "run", **OPTIONS)
    assert killed.exists()
    assert results(run) == results(whyword.evaluate(logistic, TEXTS, **OPTIONS))


def test_workers_load_a_transformer_and_give_the_serial_scores(client):
    model = whyword.load(tiny.shared("bert"))
    spread, serial = (
        whyword.evaluate(model, TEXTS[:4], budget=30, client=dask_client) for dask_client in (client, None)
    )
    for from_worker, from_driver in zip(spread.explanations(), serial.explanations(), strict=True):
        assert from_worker.scores == pytest.approx(from_driver.scores, abs=1e-5)


def test_the_command_takes_a_scheduler(client, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    command = ["evaluate", "toys:logistic", str(tmp_path / "texts.txt"), "--out", str(tmp_path / "run")]
    assert (
        main([*command, "--methods", "omission,lime", "--budget", "40", "--scheduler", client.scheduler.address]) == 0
    )
    assert results(whyword.load_run(tmp_path / "run")) == results(whyword.evaluate(logistic, TEXTS, **OPTIONS))


def test_local_workers_give_the_serial_results():
    assert results(whyword.evaluate(logistic, TEXTS, workers=2, **OPTIONS)) == results(
        whyword.evaluate(logistic, TEXTS, **OPTIONS)
    )


def test_a_local_cluster_listens_on_loopback_only():
    with _local_client(1) as local:
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = {c.laddr.ip for process in processes for c in process.net_connections() if c.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
        assert not local.cluster.scheduler.http_application.applications


def test_a_worker_with_another_whyword_is_refused(client, monkeypatch):
    monkeypatch.setattr(whyword, "__version__", "0.0.1")
    with pytest.raises(whyword.WhywordError, match=r"this process 0\.0\.1"):
        whyword.evaluate(logistic, TEXTS, client=client, **OPTIONS)


def test_a_model_that_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(whyword.WhywordError, match="cannot be sent to workers"):
        whyword.evaluate(lambda texts: lock and logistic(texts), TEXTS, workers=2, **OPTIONS)


def test_local_workers_leave_ctrl_c_to_the_driver(request):
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    with _local_client(1) as local:
        assert set(local.run(signal.getsignal, signal.SIGINT).values()) == {signal.SIG_IGN}
    assert signal.getsignal(signal.SIGINT) != signal.SIG_IGN
