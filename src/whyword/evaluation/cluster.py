"""Spreading a run's texts over Dask workers, which get texts and send records by network and share no disk."""

import importlib.util
import logging
import os
import signal
import sys
import threading
import uuid
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import whyword
from whyword.errors import WhywordError, describe_error, missing_extra_error
from whyword.evaluation.job import Job, Task
from whyword.evaluation.store.records import FailureRecord, Record
from whyword.models.contract import Model

try:
    import cloudpickle
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, as_completed, get_worker
except ImportError:
    raise missing_extra_error("Running on workers", "cluster") from None

# A few, so that a worker never waits for its next text, and yet a long run is not submitted all at once.
_TASKS_PER_WORKER = 3
# How long a scheduler may take to answer before its address counts as wrong.
_CONNECT_SECONDS = 15


class _JobPlugin(WorkerPlugin):
    """The job and the model on each worker. The scheduler hands it to workers that join or restart too."""

    def __init__(self, model: Model, job: Job, hosts: dict[Any, str]) -> None:
        self._recipe = model.recipe
        self._wants_gpu = model.wants_gpu
        self._job = job
        self._driver_version = whyword.__version__
        # By name, the machine of each worker that is there at the start.
        self._hosts = hosts
        self._model: Model | None = None

    def setup(self, worker: Any) -> None:
        # One that joins later, as a batch job does, was told its share of the cores.
        self._local_rank, self._threads = 0, worker.state.nthreads
        if worker.name in self._hosts:
            neighbours = [name for name, host in self._hosts.items() if host == self._hosts[worker.name]]
            self._local_rank = neighbours.index(worker.name)
            self._threads = max(CPU_COUNT // len(neighbours), 1)
        self._load_lock = threading.Lock()

    def compute_records(self, task: Task) -> list[Record]:
        with self._load_lock:
            if self._model is None:
                self._model = self._load_model()
        return list(self._job.compute_records(self._model, task))

    def _load_model(self) -> Model:
        # This worker may have joined after the driver checked the versions.
        _check_version(self._driver_version, whyword.__version__)
        expected = self._job.manifest.model
        uses_torch = expected.weights is not None or self._wants_gpu or "torch" in sys.modules
        device = self._set_up_torch() if uses_torch else None
        model = self._recipe(device=device)
        # A function may name its classes by its first answer, which here would be to another text.
        model.classes = model.classes or tuple(expected.classes)
        if model.precision != expected.precision:
            raise WhywordError(f"A worker cannot run in {expected.precision}. Pass --precision float32.")
        if model.fingerprint() != expected.weights:
            raise WhywordError(f"A worker found other weights under the name {expected.name}.")
        return model

    def _set_up_torch(self) -> str:
        """Keep torch to this worker's share of the cores, and return the worker's device."""
        import torch

        torch.set_num_threads(self._threads)
        gpu_count = torch.cuda.device_count()
        return f"cuda:{self._local_rank % gpu_count}" if gpu_count and self._wants_gpu else "cpu"


def _run_task(plugin_name: str, task: Task) -> list[Record]:
    """What a worker runs for each text."""
    plugin: _JobPlugin = get_worker().plugins[plugin_name]  # type: ignore[assignment]
    return plugin.compute_records(task)


def check_can_send_to_workers(model: Model, *job_parts: Any) -> None:
    """Refuse a model, method or splitter that cannot be pickled, and a limit that workers cannot share."""
    if model.limited:
        raise WhywordError("Workers cannot share max_requests. Run without them: requests are sent together anyway.")
    try:
        # The bytes are discarded, since a model may be too large to hold twice.
        with Path(os.devnull).open("wb") as nowhere:
            cloudpickle.dump((model.recipe, job_parts), nowhere)
    except Exception as error:
        raise WhywordError(
            f"The model, a method or the splitter cannot be sent to workers ({describe_error(error)}). "
            "Use a function of a module that makes such things when it is imported or first called, "
            "or run without workers."
        ) from error


def connect(address: str) -> Client:
    """A client of the Dask scheduler at this address."""
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WhywordError(f"Cannot reach a Dask scheduler at {address}: {error}") from None


def compute_on_workers(
    model: Model, job: Job, tasks: Iterator[Task], workers: int | None, client: Client | None
) -> Generator[Record, None, None]:
    """The tasks' records as they finish, on the client's workers or else on `workers` local processes."""
    with _local_client(workers) if client is None else nullcontext(client) as connected:
        yield from _compute_on_client(model, job, tasks, connected)


def _compute_on_client(model: Model, job: Job, tasks: Iterator[Task], client: Client) -> Iterator[Record]:
    # A lambda is pickled whole, so a worker with another whyword, or none, can run it.
    versions = client.run(lambda: importlib.util.find_spec("whyword") and __import__("whyword").__version__)
    for version in versions.values():
        _check_version(whyword.__version__, version or "not installed")
    hosts = {worker["name"]: worker["host"] for worker in client.scheduler_info(n_workers=-1)["workers"].values()}
    plugin_name = f"whyword-{uuid.uuid4().hex}"
    client.register_plugin(_JobPlugin(model, job, hosts), name=plugin_name)
    futures = as_completed(loop=client.loop)
    key_by_future: dict[Any, str] = {}
    try:
        while True:
            # Counted each time, since workers may still be joining, as under a batch system.
            worker_count = max(client.scheduler_info()["n_workers"], 1)
            free_slots = max(_TASKS_PER_WORKER * worker_count - len(key_by_future), 0)
            for task in islice(tasks, free_slots):
                future = client.submit(_run_task, plugin_name, task, key=f"{plugin_name}-{task.key}")
                key_by_future[future] = task.key
                futures.add(future)
            if not key_by_future:
                return
            for future in futures.next_batch():
                key = key_by_future.pop(future)
                try:
                    yield from future.result()
                except KilledWorker:
                    yield FailureRecord(key, "Every worker that took this text died.")
    finally:
        client.cancel(list(key_by_future))
        client.unregister_worker_plugin(plugin_name)


def _check_version(driver_version: str, worker_version: str) -> None:
    if worker_version != driver_version:
        raise WhywordError(
            f"A worker has whyword {worker_version}, and this process {driver_version}. Install the same on each."
        )


@contextmanager
def _local_client(workers: int | None) -> Iterator[Client]:
    """A client of new worker processes on this machine, which listen on loopback only."""
    # Dask's default makes malloc return every freed activation to the system, which slows torch.
    config = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
    with dask.config.set(config), ExitStack() as stack:
        with _ignore_ctrl_c():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def _ignore_ctrl_c() -> Iterator[None]:
    """Make the processes that start inside this block ignore Ctrl-C, so that this process can end them cleanly."""
    if threading.current_thread() is not threading.main_thread():
        # Only the main thread may set a handler.
        yield
        return
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
