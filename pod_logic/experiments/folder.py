"""A study's folder: the finished trials, and the tables, figures and report made from them."""

import csv
import io
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pod_logic.errors import PodLogicError
from pod_logic.experiments.plots import curves_figure, save_both
from pod_logic.experiments.report import report_html
from pod_logic.experiments.results import RESULTS_FILE, StudyResults, load_results, write_parquet
from pod_logic.experiments.study import Experiment, Study, slug
from pod_logic.files import PathLike, write_text

REPORT_FILE = "report.html"
_EPISODES, _STEPS, _SUMMARY, _TESTS = "episodes.parquet", "steps.parquet", "summary.csv", "tests.csv"
_OUTPUTS = (RESULTS_FILE, _EPISODES, _STEPS, _SUMMARY, _TESTS, REPORT_FILE)
_TRIAL = re.compile(r"(?P<slug>.+)\.(?P<fingerprint>[0-9a-f]{16})\.\d+\.parquet")


class Folder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._trials, self._figures = self.path / "trials", self.path / "figures"

    def claim(self, study: Study, overwrite: bool) -> None:
        """Refuse a folder that holds other results or, if asked, remove them."""
        try:
            self._claim(study, overwrite)
        except OSError as error:
            raise PodLogicError(f"cannot write {error.filename or self.path}: {error.strerror}") from None

    def _claim(self, study: Study, overwrite: bool) -> None:
        current = {each.fingerprint for each in study.experiments}
        trials = [match for path in sorted(self._trials.glob("*.parquet")) if (match := _TRIAL.fullmatch(path.name))]
        stale = [each for each in trials if each["fingerprint"] not in current]
        slugs = [each["slug"] for each in stale] if trials else [slug(each.name) for each in study.experiments]
        figures = [self._figures / f"{name}.{suffix}" for name in dict.fromkeys(slugs) for suffix in ("png", "svg")]
        outputs = [path for path in (*(self.path / name for name in _OUTPUTS), *figures) if path.exists()]
        if stale or (outputs and not trials):
            if not overwrite:
                held = self._describe(stale, study) if stale else f"{outputs[0].name}, but none of this study's trials"
                raise PodLogicError(f"{self.path} holds {held}; choose another folder, or pass --overwrite")
            for path in (*outputs, *(self._trials / each[0] for each in stale)):
                path.unlink()
        self._trials.mkdir(parents=True, exist_ok=True)
        if not os.access(self._trials, os.W_OK):
            raise PodLogicError(f"cannot write {self._trials}: it is not a writable folder")

    def _describe(self, stale: Sequence[re.Match[str]], study: Study) -> str:
        text = f"{len(stale)} trial(s) of a different study"
        now = next((each for each in study.experiments if slug(each.name) == stale[0]["slug"]), None)
        if now is None:
            return f"{text} (this one has no experiment '{stale[0]['slug']}')"
        try:
            before = load_results(self._trials / stale[0][0]).header["experiments"][0]["identity"]
        except PodLogicError:
            return text
        return (
            f"{text} (changed in '{now.name}': {'; '.join(k for k, v in now.identity.items() if before.get(k) != v)})"
        )

    def _trial_path(self, experiment: Experiment, trial: int) -> Path:
        return self._trials / f"{slug(experiment.name)}.{experiment.fingerprint}.{trial}.parquet"

    def finished(self, experiment: Experiment, trial: int) -> StudyResults | None:
        path = self._trial_path(experiment, trial)
        try:
            return load_results(path) if path.exists() else None
        except PodLogicError as error:
            logging.getLogger("pod_logic").warning("warning: %s; running that trial again", error)
            return None

    def save_trial(self, experiment: Experiment, trial: int, results: StudyResults) -> None:
        results.save(self._trial_path(experiment, trial))

    def publish(self, results: StudyResults) -> None:
        results.save(self.path / RESULTS_FILE)
        for name, table in ((_EPISODES, results.by_episode()), (_STEPS, results.by_step())):
            if len(table):
                write_parquet(table, self.path / name)
        for name, rows in ((_SUMMARY, results.summary), (_TESTS, results.tests)):
            if rows:
                write_text(self.path / name, _csv(rows))
        everyone = list(dict.fromkeys(row["method"] for row in results.summary))
        svgs = {}
        for name, methods in results.by_method.items():
            # A method keeps its colour from one figure to the next, where there are colours enough.
            figure = curves_figure(name, methods, everyone if len(everyone) <= 8 else list(methods))
            svgs[name] = save_both(figure, self._figures / slug(name))
        write_text(self.path / REPORT_FILE, report_html(results, svgs))


def _csv(rows: Sequence[dict[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        """A spreadsheet would run these as formulas."""
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([rows[0], *(map(cell, row.values()) for row in rows)])
    return text.getvalue()
