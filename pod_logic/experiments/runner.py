"""Runs a study: whatever trials its folder lacks, and then the report."""

import logging
import platform
from collections.abc import Mapping, Sequence
from contextlib import closing
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from pod_logic import __version__
from pod_logic.api.loading import loader
from pod_logic.errors import PodLogicError
from pod_logic.experiments.folder import Folder
from pod_logic.experiments.reading import read_study
from pod_logic.experiments.results import StudyResults
from pod_logic.experiments.study import Experiment, Study
from pod_logic.experiments.workers import run_jobs
from pod_logic.files import PathLike
from pod_logic.limits import Limits
from pod_logic.progress import track

_LIBRARIES = ("numpy", "numba", "scipy", "networkx", "pyarrow", "matplotlib", "joblib")


def run_study(
    study: PathLike | Mapping[str, Any],
    output: PathLike | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    limits: Limits | None = None,
    **overrides: Any,
) -> StudyResults:
    """Run a study file, a bundled study, or the same keys as a mapping.

    With `output`, trials are saved as they end, and a second call goes on from them. `overrides` such as `trials=5`
    replace keys in every experiment.
    """
    return run_checked(read_study(study, loader(limits=limits), overrides), output, jobs, scheduler, overwrite)


def run_checked(
    study: Study, output: PathLike | None, jobs: int | None, scheduler: str | None, overwrite: bool
) -> StudyResults:
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise PodLogicError(f"jobs must be a whole number of at least 1, not {jobs!r}")
    folder = None if output is None else Folder(output)
    if folder:
        folder.claim(study, overwrite)
    trials = [(experiment, trial) for experiment in study.experiments for trial in range(experiment.trials)]
    done = {n: saved.runs for n, job in enumerate(trials) if folder and (saved := folder.finished(*job))}
    # Each experiment's first trial goes early, so that a mistake in the last does not wait for all the others.
    missing = sorted(set(range(len(trials))) - done.keys(), key=lambda n: (trials[n][1] > 0, n))
    if done:
        logging.getLogger("pod_logic").warning("%d of %d trials are already finished.", len(done), len(trials))
    versions = {"pod_logic": __version__, "Python": platform.python_version()} | {n: version(n) for n in _LIBRARIES}
    if missing:
        with track("Trials", len(trials)) as advance:
            with closing(run_jobs([trials[n] for n in missing], jobs, scheduler)) as finished:
                advance(len(done))
                for place, rows in finished:
                    experiment, trial = trials[missing[place]]
                    one = StudyResults.of_rows(_header(study, [experiment], versions), rows)
                    if folder:
                        folder.save_trial(experiment, trial, one)
                    done[missing[place]] = one.runs
                    advance(len(done))
    runs = pa.concat_tables([done.pop(n) for n in range(len(trials))]).combine_chunks()
    results = StudyResults(_header(study, study.experiments, versions), runs)
    if folder:
        folder.publish(results)
    return results


def _header(study: Study, experiments: Sequence[Experiment], versions: dict[str, str]) -> dict[str, Any]:
    described = [each.describe() for each in experiments]
    texts = {"title": study.title, "description": study.description, "text": study.text}
    return texts | {"versions": versions, "experiments": described}
