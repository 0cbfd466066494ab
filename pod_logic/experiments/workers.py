"""Runs trials in this process, in joblib's workers or on a Dask cluster, and yields each as it ends."""

import gc
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from typing import Any

from pod_logic import __version__
from pod_logic.errors import PodLogicError
from pod_logic.experiments.study import Experiment
from pod_logic.experiments.trials import forget_sources, run_trial

Job = tuple[Experiment, int]
# A job's place in the list, and its rows.
Finished = tuple[int, list[dict[str, Any]]]

_CONNECT_SECONDS = 10
_LARGE_TRIAL_SECONDS = 0.3
_RESUME = "Finished trials are saved, and the same command goes on from them"


def run_jobs(jobs: Sequence[Job], workers: int | None, scheduler: str | None) -> Generator[Finished, None, None]:
    if scheduler:
        return _on_cluster(jobs, scheduler)
    from joblib import cpu_count

    count = min(workers or cpu_count(), len(jobs))
    return _in_processes(jobs, count) if count > 1 else _here(jobs)


def _run(number: int, experiment: Experiment, trial: int) -> Finished:
    start = time.process_time()
    try:
        return number, run_trial(experiment, trial)
    except PodLogicError as error:
        raise PodLogicError(f"{error}\n  in trial {trial} of '{experiment.name}'") from None
    finally:
        # A task and its caches refer to each other, and their arrays are too few to wake the collector.
        if time.process_time() - start > _LARGE_TRIAL_SECONDS:
            gc.collect()


def _here(jobs: Sequence[Job]) -> Generator[Finished, None, None]:
    try:
        yield from (_run(number, *job) for number, job in enumerate(jobs))
    finally:
        forget_sources()


def _pack(experiment: Experiment) -> bytes:
    """Registered methods travel with their code, since a worker may be unable to import the user's module."""
    import cloudpickle

    functions = (getattr(each.function, "func", each.function) for each in experiment.variants if each.function)
    names = {each.__module__ for each in functions} - cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names & sys.modules.keys() if not name.startswith("pod_logic.")]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        packed: bytes = cloudpickle.dumps(experiment)
        return packed
    except (pickle.PicklingError, TypeError) as error:
        raise PodLogicError(f"a registered method cannot be sent to workers ({error}); run with jobs=1") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _packed(jobs: Sequence[Job]) -> list[tuple[int, str, bytes, int]]:
    packs = {name: _pack(experiment) for name, experiment in {each.name: each for each, _ in jobs}.items()}
    return [(number, __version__, packs[each.name], trial) for number, (each, trial) in enumerate(jobs)]


def _run_packed(number: int, version: str, packed: bytes, trial: int) -> Finished:
    if version != __version__:
        raise PodLogicError(f"a worker has pod_logic {__version__}, but this is {version}; install the same on both")
    return _run(number, pickle.loads(packed), trial)


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Workers started within inherit this, so that even during their imports they leave Ctrl-C to the parent."""
    with ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            restoring.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _start_worker(parent: int) -> None:
    """End with the parent, if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # What imports made lives to the end, and need not be scanned after each trial.

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _in_processes(jobs: Sequence[Job], count: int) -> Generator[Finished, None, None]:
    from joblib import Parallel, delayed

    parallel = Parallel(
        count,
        backend="loky",
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_start_worker,
        initargs=(os.getpid(),),
    )
    calls = [delayed(_run_packed)(*job) for job in _packed(jobs)]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"\d+ tasks ", module="joblib")  # Its advice on being stopped early.
            with _deaf_to_interrupts():
                results = parallel(calls)
            yield from results
    except BrokenProcessPool:
        raise PodLogicError(f"a worker was killed, perhaps for lack of memory; try fewer --jobs. {_RESUME}") from None


def _on_cluster(jobs: Sequence[Job], address: str) -> Generator[Finished, None, None]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise PodLogicError('--scheduler needs Dask: pip install ".[dask]"') from None
    packed = _packed(jobs)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PodLogicError(f"cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        futures = as_completed(client.map(_run_packed, *map(list, zip(*packed)), pure=False), loop=client.loop)
        try:
            for future in futures:
                yield future.result()
        except (KilledWorker, CancelledError, OSError) as error:
            raise PodLogicError(f"the cluster lost a trial ({error}). {_RESUME}") from None
