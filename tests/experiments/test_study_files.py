import re
from random import Random

import pytest

import pod_logic as pod
from pod_logic.api.loading import loader
from pod_logic.experiments.reading import BUNDLED, METHOD_KEYS, STUDY_KEYS, bundled_studies, read_study


def read(study, **overrides):
    return read_study(study, loader(), overrides)


def test_inner_keys_win_and_lists_sweep(study):
    (experiment,) = read(
        study(
            "alpha = [0.5, 1]",
            "count = [1, 2]",
            "epsilon = 0.3",
            'methods = ["q-learning", { method = "ppb", label = "PPB", alpha = 0.2 }, { method = "ptops", count = 7 }]',
            "[[experiment]]\nepsilon = 0.1",
        )
    ).experiments
    assert [(v.label, v.learner.alpha, v.discovery.count, v.learner.epsilon) for v in experiment.variants] == [
        ("q-learning (alpha=0.5)", 0.5, None, 0.1),
        ("q-learning (alpha=1)", 1, None, 0.1),
        ("PPB (count=1)", 0.2, 1, 0.1),
        ("PPB (count=2)", 0.2, 2, 0.1),
        ("ptops (count=7, alpha=0.5)", 0.5, 7, 0.1),
        ("ptops (count=7, alpha=1)", 1, 7, 0.1),
    ]


def test_lists_of_targets_and_source_counts_make_experiments(study):
    found = read(study('title = "t"', "source_count = [1, 5]", 'target = ["corridor.oomdp", "taxi/city-2"]'), trials=2)
    assert [(each.source_count, each.target.problem.name, each.trials) for each in found.experiments] == [
        (1, "hall", 2),
        (1, "city-2", 2),
        (5, "hall", 2),
        (5, "city-2", 2),
    ]
    assert found.experiments[1].name == "t (source_count=1, target=taxi/city-2)"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trails = 3", r"study.toml:8:1: error: unknown key 'trails'; did you mean 'trials'"),
        ('methods = [{ method = "ppb", cont = 2 }]', r":5:30: error: unknown key 'cont'; did you mean 'count'"),
        ("[[experiments]]", "did you mean 'experiment'"),
        ("[[experiment]]\nalpha = 0.5\n[[experiment]]\nalpha = 5", r":11:1: error: alpha must be above 0"),
        ('methods = ["ptop"]', "did you mean 'ptops'"),
        ('methods = ["ppb", "ppb"]', "both called 'ppb'"),
        ("methods = []", "name some methods"),
        ("methods = [3]", "expected a name"),
        ('methods = ["lost.oomdp"]', "no such file"),
        ("sources = []", "ptops needs sources"),
        ('sources = "rooms/exits"', "holds options"),
        ('target = "taxi/cty"', "did you mean 'taxi/city'"),
        ('target = "corridor.oomdp:seed=1..2"', "one problem or one family"),
        ('target = "corridor.oomdp:coin=2"', "did you mean 'coins'"),
        ("trials = 0", "trials must be a whole number from 1"),
        ("trials = [1, 2]", "trials must be a whole number"),
        ("alpha = []", "empty list"),
        ("mapping = 3", "mapping must be a table"),
        ("learn_sources = { episode = 3 }", "did you mean 'episodes'"),
        ('discount = "high"', "the discount must be a number"),
        (f"alpha = {[0.1] * 40}\nbeta = {[0.1] * 40}", "1,600 combinations"),
        ('title = "a\\u001b[31m"', "printable"),
        ('[[experiment]]\nname = "A b"\n[[experiment]]\nname = "a/b"', "both be saved as 'a-b'"),
        ("seed = ", r"not valid TOML.*line 8"),
        ("seed = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:24],
)
def test_mistakes_are_named_before_anything_is_written(study, cli, tmp_path, line, message):
    finished = cli("experiment", study(line), "-o", tmp_path / "out")
    assert finished.status == 1
    assert re.search(message, finished.err)
    assert not (tmp_path / "out").exists()


def test_an_unknown_study_gets_a_suggestion():
    with pytest.raises(pod.PodLogicError, match="did you mean 'pod-2015'"):
        read("pod2015")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_files_as_people_save_them(study, encoding, newline):
    path = study('title = "Étude"')
    expected = read(path).experiments[0].fingerprint
    for each in (path, path.with_name("corridor.oomdp")):
        each.write_bytes(each.read_text(encoding="utf-8").strip().replace("\n", newline).encode(encoding))
    assert read(path).experiments[0].fingerprint == expected


def test_mutated_studies_are_read_or_refused(study):
    values = [
        "0",
        "-1",
        "1e999",
        "nan",
        "9" * 400,
        "true",
        '""',
        '"."',
        '"\\u0000"',
        '"ppb"',
        '"a:b=1..9"',
        "2027-01-01",
    ]
    values += ["[]", "[[]]", "{}", "[{}]", "{ method = [] }", '["ppb", 1]', "{ alpha = [1] }", "0.5", "2", '"macro"']
    rng, outcomes = Random(0), set()
    for _ in range(400):
        line = f"{rng.choice(STUDY_KEYS)} = {rng.choice(values)}"
        inner = f'methods = [{{ method = "ppb", {rng.choice(METHOD_KEYS)} = {rng.choice(values)} }}]'
        path = study(rng.choice([line, inner, f"[[experiment]]\n{line}"]))
        if rng.random() < 0.3:
            data = bytearray(path.read_bytes())
            data[rng.randrange(len(data))] = rng.randrange(256)
            path.write_bytes(data)
        try:
            outcomes.add(len(read(path).experiments[0].fingerprint))
        except pod.PodLogicError as error:
            outcomes.add(bool(str(error)))
    assert outcomes == {16, True}


def test_the_bundled_studies_have_the_papers_protocols():
    studies = {name: read(name).experiments for name in bundled_studies()}
    assert len(studies) == len(list(BUNDLED.iterdir())) == 6
    assert {v.learner.ties for each in studies.values() for e in each for v in e.variants} == {"random"}
    assert [(e.trials, e.source_count, len(e.variants)) for e in studies["pod-2015"]] == [(20, 20, 6)] * 4
    assert [(e.trials, e.variants[0].learner.steps) for e in studies["policyblocks-2002"]] == [
        (100, 300_000),
        (10, 10_000_000),
        (100, 300_000),
    ]
    for paper, rules in zip(studies["pod-2015"], studies["rules-2015"], strict=True):
        assert {v.learner for v in rules.variants} == {v.learner for v in paper.variants}
        assert (rules.sources, rules.target) == (paper.sources, paper.target)
