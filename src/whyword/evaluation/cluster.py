"""Spreading a run's texts over Dask workers. Texts and records travel by network, so no disk is shared."""

import importlib.util
import logging
import signal
import sys
import threading
import uuid
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

import whyword
from whyword.errors import WhywordError, describe_error, missing_extra
from whyword.evaluation.job import Job, Task
from whyword.evaluation.store.records import Failure, Record
from whyword.models.contract import Model

try:
    import cloudpickle
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, as_completed, get_worker
except ImportError:
    raise missing_extra("Running on workers", "cluster") from None

_TASKS_PER_WORKER = 3
_CONNECT_SECONDS = 15


class _Station(WorkerPlugin):
    """What each worker holds. The scheduler hands it to workers that join or restart too."""

    def __init__(self, model: Model, job: Job, seats: dict[Any, tuple[int, int]]) -> None:
        self._recipe, self._wants_gpu = model.recipe, model.wants_gpu
        self._job = job
        self._version = whyword.__version__
        self._seats = seats
        self._model: Model | None = None

    def setup(self, worker: Any) -> None:
        self._seat, neighbours = self._seats.get(worker.name, (0, 0))
        # One that joins later, as a batch job does, was told its share of the cores.
        self._threads = max(CPU_COUNT // neighbours, 1) if neighbours else worker.state.nthreads
        self._loading = threading.Lock()

    def records(self, task: Task) -> list[Record]:
        with self._loading:
            self._model = self._model or self._load()
        return list(self._job.records(self._model, task))

    def _load(self) -> Model:
        # This worker may have joined late.
        _check_version(self._version, whyword.__version__)
        wanted = self._job.manifest.model
        device = None
        if wanted.weights is not None or "torch" in sys.modules:
            import torch

            torch.set_num_threads(self._threads)
            gpus = torch.cuda.device_count()
            device = f"cuda:{self._seat % gpus}" if gpus and self._wants_gpu else "cpu"
        model = self._recipe(device=device)
        if model.precision != wanted.precision:
            raise WhywordError(f"A worker cannot run in {wanted.precision}. Pass --precision float32.")
        if model.fingerprint() != wanted.weights:
            raise WhywordError(f"A worker found other weights under the name {wanted.name}.")
        return model


def _work(station: str, task: Task) -> list[Record]:
    records: list[Record] = get_worker().plugins[station].records(task)  # type: ignore[attr-defined]
    return records


def check_travels(model: Model, *others: Any) -> None:
    if model.limited:
        raise WhywordError("Workers cannot share max_requests. Run without them: requests are sent together anyway.")
    try:
        cloudpickle.dump((model.recipe, others), _Nowhere())
    except Exception as error:
        raise WhywordError(
            f"The model, a method or the splitter cannot be sent to workers ({describe_error(error)}). "
            "Use a function of a module that makes such things when it is imported or first called, "
            "or run without workers."
        ) from error


class _Nowhere:
    def write(self, piece: bytes) -> None:
        """A model may be too large to hold twice."""


def _check_version(wanted: str, found: str) -> None:
    if found != wanted:
        raise WhywordError(f"A worker has whyword {found}, and this process {wanted}. Install the same on each.")


def connect(address: str) -> Client:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WhywordError(f"Cannot reach a Dask scheduler at {address}: {error}") from None


def spread(
    model: Model, job: Job, tasks: Iterator[Task], workers: int | None, client: Client | None
) -> Generator[Record, None, None]:
    if client is None:
        with _local_client(workers) as local:
            yield from spread(model, job, tasks, None, local)
        return
    # A lambda travels whole, so a worker with another whyword, or none, can run it.
    for found in client.run(lambda: importlib.util.find_spec("whyword") and __import__("whyword").__version__).values():
        _check_version(whyword.__version__, found or "not installed")
    station = f"whyword-{uuid.uuid4().hex}"
    client.register_plugin(_Station(model, job, _seats(client)), name=station)
    running = as_completed(loop=client.loop)
    keys: dict[Any, str] = {}
    try:
        while True:
            # Workers may still be joining, as under a batch system.
            room = _TASKS_PER_WORKER * max(client.scheduler_info()["n_workers"], 1) - len(keys)
            for task in islice(tasks, max(room, 0)):
                future = client.submit(_work, station, task, key=f"{station}-{task.key}")
                keys[future] = task.key
                running.add(future)
            if not keys:
                return
            for future in running.next_batch():
                key = keys.pop(future)
                try:
                    yield from future.result()
                except KilledWorker:
                    yield Failure(key, "Every worker that took this text died.")
    finally:
        client.cancel(list(keys))
        client.unregister_worker_plugin(station)


def _seats(client: Client) -> dict[Any, tuple[int, int]]:
    """For each worker's name, its number on its machine and how many share that machine."""
    by_host: dict[str, list[Any]] = {}
    for worker in client.scheduler_info(n_workers=-1)["workers"].values():
        by_host.setdefault(worker["host"], []).append(worker["name"])
    return {name: (seat, len(names)) for names in by_host.values() for seat, name in enumerate(names)}


@contextmanager
def _local_client(workers: int | None) -> Iterator[Client]:
    # Dask's default makes malloc return every freed activation to the system, which slows torch.
    settings = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
    with dask.config.set(settings), ExitStack() as stack:
        with _deaf_to_ctrl_c():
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
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Ctrl-C reaches every process of a terminal. Those started here ignore it, and this one then ends them."""
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield
