import csv
import errno
from base64 import b64decode
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest

import pod_logic as pod
from pod_logic.discovery.methods import METHODS
from pod_logic.experiments import folder, results, workers
from pod_logic.experiments import study as study_module
from pod_logic.experiments.results import load_results

run = partial(pod.run_study, jobs=1)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(folder, "curves_figure", lambda *given: None)
    monkeypatch.setattr(folder, "save_both", lambda *given: "")


@pytest.fixture
def ran(monkeypatch):
    """The numbers of the trials that have been run."""
    numbers, real = [], workers.run_trial
    monkeypatch.setattr(workers, "run_trial", lambda experiment, n: numbers.append(n) or real(experiment, n))
    return numbers


def contents(path):
    return {each: each.read_bytes() for each in path.rglob("*") if each.is_file()}


def test_a_trial_is_what_its_recorded_seeds_give(study, tmp_path):
    rows = run(study()).runs.to_pylist()
    assert len({row["seed"] for row in rows}) == 4

    def member(name, coins):
        return pod.load(tmp_path / "corridor.oomdp", coins=coins, seed=int(name.rpartition("-")[2]))

    for row in rows[-2:]:
        options = pod.discover([member(name, 1) for name in row["sources"]], row["method"])
        again = pod.learn(member(row["target"], 2), options, episodes=30, seed=row["seed"])
        assert row["steps"] == again.steps.tolist()


def test_the_files_agree(study, cli, tmp_path):
    out = tmp_path / "out"
    path = study('[[experiment]]\nname = "A"\nsteps = 10000\n[[experiment]]\nname = "B"\ntrials = 1')
    printed = cli("experiment", path, "-o", out, "-j", 1, "--json").json
    episodes = pq.read_table(out / "episodes.parquet").to_pylist()
    assert len(episodes) == (4 + 1) * 2 * 30
    for row, line in zip(
        printed["summary"], csv.DictReader((out / "summary.csv").read_text().splitlines()), strict=True
    ):
        own = [each for each in episodes if (each["experiment"], each["method"]) == (row["experiment"], row["method"])]
        assert float(line["total_steps"]) == row["total_steps"] == sum(each["steps"] for each in own) / row["trials"]
        ends = [each["cumulative_reward"] for each in own if each["episode"] == 30]
        assert row["total_reward"] == sum(ends) / len(ends) == -row["total_steps"]
    assert load_results(out).tests == printed["tests"]
    assert (out / "figures/a.png").read_bytes().startswith(b"\x89PNG")
    assert sorted(each.name for each in (out / "figures").iterdir()) == ["a.png", "a.svg", "b.png", "b.svg"]


def test_a_budget_of_steps_gives_curves_by_time_step(study, tmp_path):
    path = study("episodes = 1", "steps = 1000", 'methods = ["q-learning", { method = "ptops", episodes = 5 }]')
    path.write_text(path.read_text().replace("\nepisodes = 1", ""))
    run(path, tmp_path / "out", trials=2)
    rows = pq.read_table(tmp_path / "out/steps.parquet").to_pylist()
    assert len(rows) == 2 * 500
    assert all(row["cumulative_reward"] == -row["time_step"] and row["method"] == "q-learning" for row in rows)


def test_saved_options_and_policies_can_be_named(study, tmp_path):
    source = pod.load(tmp_path / "corridor.oomdp", seed=5)
    pod.solve(source).policy.save(tmp_path / "policy.parquet")
    pod.discover([source], "ptops").save(tmp_path / "mine.parquet")
    found = run(study('sources = ["policy.parquet"]', 'methods = ["q-learning", "ptops", "mine.parquet"]'))
    steps = {method: runs["steps"].to_pylist() for method, runs in found.by_method["study"].items()}
    assert steps["mine"] == steps["ptops"] != steps["q-learning"]


def test_sources_are_mixed_shared_and_solved_once(study, monkeypatch):
    seen = []
    monkeypatch.setitem(METHODS, "spy", lambda sources, settings: seen.append(sources) or [])
    path = study('sources = "corridor.oomdp:coins=1..2"', "source_count = 4", 'methods = ["spy"]', "count = [1, 2]")
    found = run(path, trials=2)
    assert [len(source.objects) - 1 for source in seen[0]] == [1, 2, 1, 2]
    assert seen[0] is seen[1] is not seen[2]
    assert "spy (count=1) had no option" in found.warnings[0]
    seen.clear()
    assert len({tuple(names) for names in run(path, same_sources=True).runs["sources"].to_pylist()}) == 1
    assert len(seen) == 2


def test_learned_sources_are_learned(study, monkeypatch):
    seen = []
    monkeypatch.setitem(METHODS, "spy", lambda sources, settings: seen.append(len(sources[0])) or [])
    run(study('methods = ["spy"]', "learn_sources = [false, { episodes = 1 }]"), trials=1)
    # After one episode, only the last step has heard of the goal.
    assert seen == [8, 1]


def test_a_target_that_equals_a_source_is_redrawn_or_pointed_out(study, tmp_path):
    found = run(study('target = "corridor.oomdp"', "source_count = 6"))
    for row in found.runs.to_pylist():
        target, *sources = (
            pod.load(tmp_path / "corridor.oomdp", seed=int(name.rpartition("-")[2])).problem.rows
            for name in (row["target"], *row["sources"])
        )
        assert target not in sources
    fixed = run(study('target = "corridor.oomdp:seed=1"', 'sources = "corridor.oomdp:seed=0..2"'))
    assert fixed.warnings == ["in 4 trial(s) of 'study', the target equals one of the sources"]


def test_only_missing_and_damaged_trials_are_run(study, tmp_path, ran, no_figures):
    out = tmp_path / "out"
    run(study(), out, trials=3)
    damaged = sorted((out / "trials").iterdir())[1]
    damaged.write_bytes(damaged.read_bytes()[:-9])
    resumed = run(study("# A comment changes nothing."), out)
    assert ran == [0, 1, 2, 1, 3]
    assert resumed.runs.equals(run(study()).runs)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("study.toml", "episodes = 30", "episodes = 31", "methods or settings"),
        ("study.toml", "trials", "seed = 1\ntrials", "seed"),
        ("study.toml", "source_count = 3", "source_count = 2", "sources or their domain"),
        ("corridor.oomdp", "(> (x me) 0)", "(> (x me) 1)", "sources or their domain; target or its domain"),
        ("corridor.oomdp", "R.......", ".R......", "sources or their domain; target or its domain"),
        ("go.oomdp", "right", "left", "options files"),
        ("study.toml", "", "", "version of pod_logic"),
    ],
)
def test_stale_trials_are_neither_used_nor_lost(study, tmp_path, ran, no_figures, monkeypatch, file, old, new, cause):
    (tmp_path / "go.oomdp").write_text("(define (options go) (:domain corridor) (:option go (:rule () true right)))")
    path, out = study('methods = ["ptops", "go.oomdp"]', "trials = 1"), tmp_path / "out"
    run(path, out)
    before = contents(out)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    if not old:
        monkeypatch.setattr(study_module, "__version__", "99")
    with pytest.raises(pod.PodLogicError, match=rf"changed in 'study': {cause}\).*--overwrite"):
        run(path, out)
    assert contents(out) == before
    run(path, out, overwrite=True)
    assert (ran, len(list((out / "trials").iterdir()))) == ([0, 0], 1)


def test_a_changed_registered_method_is_stale(study, tmp_path, no_figures, monkeypatch):
    def first(count):
        return lambda sources, settings: sources[:count]

    path = study('methods = ["some"]', "trials = 1")
    for _ in range(2):
        monkeypatch.setitem(METHODS, "some", first(1))
        run(path, tmp_path / "out")
    for changed in (first(2), lambda sources, settings: sources):
        monkeypatch.setitem(METHODS, "some", changed)
        with pytest.raises(pod.PodLogicError, match="code of a registered method"):
            run(path, tmp_path / "out")


def test_other_files_are_not_overwritten(study, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(pod.PodLogicError, match=r"holds summary\.csv"):
        run(study(), tmp_path)
    with pytest.raises(pod.PodLogicError, match="cannot write"):
        run(study(), tmp_path / "summary.csv")
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_a_full_disk_loses_no_saved_trial(study, tmp_path, ran, no_figures, monkeypatch):
    out, write = tmp_path / "out", pq.write_table

    def fills_up(table, file, **settings):
        if len(ran) == 3:
            file.write(b"PAR1")
            raise OSError(errno.ENOSPC, "No space left on device")
        write(table, file, **settings)

    monkeypatch.setattr(pq, "write_table", fills_up)
    with pytest.raises(pod.PodLogicError, match="No space left"):
        run(study(), out)
    assert len(contents(out)) == 2
    run(study(), out)
    assert ran == [0, 1, 2, 2, 3]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href") or name.startswith("on")]

    def handle_data(self, data):
        self.texts.append(data)


def test_names_stay_text(study, cli, tmp_path):
    name, label = '../"><script>x()</script> [red]', "=1+$\\oops$, <i>東京"
    path = study(f"title = '{name}'", f"methods = [{{ method = 'ptops', label = '{label}' }}, 'ppb']", "trials = 2")
    finished, out = cli("experiment", path, "-o", tmp_path / "out", "-j", 1), tmp_path / "out"
    assert name in finished.out and label in finished.out
    page = Page((out / "report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "i", "link"}
    assert {name, label, pod.__version__} <= set(page.texts)
    (picture,) = page.links
    svg = b64decode(picture.removeprefix("data:image/svg+xml;base64,"))
    assert svg == (out / "figures/script-x-script-red.svg").read_bytes()
    assert label in ElementTree.fromstring(svg).itertext()
    assert next(csv.DictReader((out / "summary.csv").read_text(encoding="utf-8").splitlines()))["method"] == f"'{label}"


@pytest.mark.parametrize("name", ["pod-2015-quick", "policyblocks-2002-quick", "rules-2015-quick"])
def test_the_quick_studies_run(name):
    found = run(name, trials=1, source_count=3)
    for methods in found.by_method.values():
        rewards = {method: runs["total_reward"][0].as_py() for method, runs in methods.items()}
        assert max(rewards, key=rewards.get) != "q-learning"


def test_results_of_format_version_1_still_open():
    stored = load_results(Path(__file__).parent / "stored/results-1.parquet")
    assert stored.by_episode()["cumulative_reward"].to_pylist() == [-9, -14, -4, -7, -8, -16, -5, -8]
    assert [(row["method"], row["total_steps"]) for row in stored.summary] == [("q-learning", 15), ("ptops", 7.5)]


def test_other_files_are_not_taken_for_results(tmp_path, monkeypatch):
    pod.solve(pod.load("taxi/city-2")).policy.save(tmp_path / "policy.parquet")
    with pytest.raises(pod.PodLogicError, match="holds no results"):
        load_results(tmp_path / "policy.parquet")
    monkeypatch.setattr(results, "FORMAT_VERSION", 0)
    with pytest.raises(pod.PodLogicError, match="needs a newer pod_logic"):
        load_results(Path(__file__).parent / "stored/results-1.parquet")
