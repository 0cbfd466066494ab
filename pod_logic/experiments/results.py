"""A study's results, and their versioned Parquet file."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pod_logic.errors import PodLogicError
from pod_logic.experiments.statistics import mean_and_margin, paired_tests
from pod_logic.files import PathLike, replacing

FORMAT_VERSION = 1
RESULTS_FILE = "results.parquet"
_HEADER = b"pod_logic_results"

_KEYS = {"experiment": pa.string(), "trial": pa.int32(), "method": pa.string()}
_FIGURES = {
    "total_reward": pa.float64(),
    "total_steps": pa.int64(),
    "success_rate": pa.float64(),
    "final_steps": pa.float64(),
    "greedy_return": pa.float64(),
    "states_visited": pa.int64(),
    "episodes": pa.int64(),
    "options": pa.int32(),
    "coverage": pa.float64(),
}
_ORIGIN = {
    "target": pa.string(),
    "target_is_source": pa.bool_(),
    "sources": pa.list_(pa.string()),
    "seed": pa.int64(),
    "learner": pa.string(),
}
_BY_EPISODE = {"steps": pa.int64(), "reward": pa.float64(), "reached_goal": pa.bool_()}
_BY_STEP = {"time_step": pa.int64(), "cumulative_reward": pa.float64()}
_CURVES = {name: pa.large_list(type) for name, type in (_BY_EPISODE | _BY_STEP).items()}
SCHEMA = pa.schema(_KEYS | _FIGURES | _ORIGIN | _CURVES)


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults:
    # The study's title, text and experiments, and the versions that ran it.
    header: dict[str, Any]
    # A row for each method in each trial, with its learning curve in list columns.
    runs: pa.Table

    @staticmethod
    def of_rows(header: dict[str, Any], rows: Sequence[dict[str, Any]]) -> "StudyResults":
        return StudyResults(header, pa.Table.from_pylist(rows, SCHEMA))

    def __repr__(self) -> str:
        return f"<StudyResults of {len(self.by_method)} experiment(s): {len(self.runs):,} runs>"

    @cached_property
    def by_method(self) -> dict[str, dict[str, pa.Table]]:
        """For each experiment and method, its runs in order of trial."""
        rows: dict[str, dict[str, list[int]]] = {}
        for row, (experiment, method) in enumerate(
            zip(*self.runs.select(["experiment", "method"]).to_pydict().values())
        ):
            rows.setdefault(experiment, {}).setdefault(method, []).append(row)
        runs = self.runs.combine_chunks()
        return {name: {method: runs.take(each) for method, each in methods.items()} for name, methods in rows.items()}

    @cached_property
    def summary(self) -> list[dict[str, Any]]:
        """For each experiment and method, the means over trials. A margin is half a 95% confidence interval."""
        rows = []
        for experiment, methods in self.by_method.items():
            for method, runs in methods.items():
                row = {"experiment": experiment, "method": method, "trials": len(runs)}
                for name in _FIGURES:
                    mean, margin = mean_and_margin(runs[name].to_numpy())
                    row[name] = float(mean)
                    if name.startswith("total"):
                        row[f"{name}_margin"] = float(margin) if len(runs) > 1 else None
                rows.append(row)
        return rows

    @cached_property
    def tests(self) -> list[dict[str, Any]]:
        """A paired Wilcoxon test of total reward for each two methods of an experiment."""
        return [
            {"experiment": experiment, **test}
            for experiment, methods in self.by_method.items()
            for test in paired_tests({method: runs["total_reward"].to_numpy() for method, runs in methods.items()})
        ]

    def against_first(self, experiment: str) -> list[tuple[dict[str, Any], dict[str, Any] | None]]:
        """Each method's summary, with its test against the experiment's first method."""
        rows = [row for row in self.summary if row["experiment"] == experiment]
        wanted = experiment, rows[0]["method"]
        tests = {test["method"]: test for test in self.tests if (test["experiment"], test["against"]) == wanted}
        return [(row, tests.get(row["method"])) for row in rows]

    @cached_property
    def warnings(self) -> list[str]:
        found = []
        for described in self.header["experiments"]:
            methods = self.by_method[name := described["name"]]
            if count := pc.sum(next(iter(methods.values()))["target_is_source"]).as_py():
                found.append(f"in {count} trial(s) of '{name}', the target equals one of the sources")
            for each in described["methods"]:
                idle = np.count_nonzero(methods[each["label"]]["coverage"].to_numpy() == 0)
                if idle and each["method"] != "q-learning":
                    found.append(f"in {idle} trial(s) of '{name}', {each['label']} had no option in any visited state")
        return found

    def by_episode(self) -> pa.Table:
        """A row for each episode of each run that had a budget of episodes."""
        table = self._unnested(_BY_EPISODE)
        rewards = [each.values.to_numpy() for each in self.runs["reward"] if each.is_valid]
        numbers = np.concatenate([np.empty(0, int), *(np.arange(1, len(each) + 1) for each in rewards)])
        cumulative = np.concatenate([np.empty(0), *map(np.cumsum, rewards)])
        return table.add_column(len(_KEYS), "episode", [numbers]).append_column("cumulative_reward", [cumulative])

    def by_step(self) -> pa.Table:
        """The cumulative reward at up to 500 time steps of each run that had a budget of steps."""
        return self._unnested(_BY_STEP)

    def _unnested(self, names: Iterable[str]) -> pa.Table:
        curves = {name: self.runs[name].combine_chunks() for name in names}
        rows = pc.list_parent_indices(next(iter(curves.values())))
        keys = {name: self.runs[name].combine_chunks() for name in _KEYS}
        columns = {name: (c if name == "trial" else c.dictionary_encode()).take(rows) for name, c in keys.items()}
        return pa.table(columns | {name: pc.list_flatten(curve) for name, curve in curves.items()})

    def save(self, path: PathLike) -> None:
        header = json.dumps({"version": FORMAT_VERSION, **self.header}, default=str)
        write_parquet(self.runs.replace_schema_metadata({_HEADER: header}), path)


def write_parquet(table: pa.Table, path: PathLike) -> None:
    with replacing(path) as scratch, open(scratch, "wb") as file:
        pq.write_table(table, file, compression="zstd", write_page_checksum=True)


def load_results(path: PathLike) -> StudyResults:
    """Open the results in a study's folder, or those in one file."""
    file = Path(path) / RESULTS_FILE if Path(path).is_dir() else Path(path)
    try:
        data = file.read_bytes()
    except OSError as error:
        raise PodLogicError(f"cannot read {file}: {error.strerror}") from None
    try:
        table = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read(use_threads=False)
        header = json.loads(table.schema.metadata[_HEADER])
        if (version := header.pop("version")) > FORMAT_VERSION:
            raise PodLogicError(f"{file} has format version {version}, which needs a newer pod_logic")
        return StudyResults(header, table.cast(SCHEMA))
    except (pa.ArrowException, OSError, LookupError, ValueError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise PodLogicError(f"{file} is damaged, or holds no results of a study ({cause})") from None
