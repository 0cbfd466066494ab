import json
import zlib
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import corridor, lamps, parcels, single

import pod_logic as pod

STORED = Path(__file__).parent / "stored"
WIDE = """(:classes (box (next - box) (tint - (enum red green)))) (:constants a b - box) (:functions (fuel))
    (:action tie :parameters (?s - (set box) ?on - bool)
      :effect (forall (?x - box) (when (and ?on (member ?x ?s)) (and (assign (next ?x) a) (assign (tint ?x) green)))))
    (:action fill :effect (assign (fuel) -7))
    (:goal (and (= (next b) a) (< (fuel) 0)))"""


@pytest.mark.parametrize("task", [lamps(3), parcels(2), corridor(2, coins=1), single(WIDE)], ids=lambda task: task.name)
def test_a_policy_comes_back_whole(task, tmp_path):
    policy = pod.solve(task).policy
    policy.save(tmp_path / "policy.parquet")
    loaded = pod.load_policy(tmp_path / "policy.parquet")
    assert loaded.task == task and list(loaded) == list(policy)
    assert all((a == b).all() for a, b in zip(loaded.q, policy.q))
    assert pod.run(task, loaded).reached_goal


def test_duckdb_reads_named_columns(tmp_path):
    path = tmp_path / "options.parquet"
    pod.discover([corridor(1), corridor(3, coins=1)], "ptops").save(path)
    query = f"""select option, "x(me)", "heads(c0)", action from '{path}' where "x(me)" = 2 order by all"""
    expected = [("to-1", 2, None, "(left)"), ("to-3", 2, False, "(right)"), ("to-3", 2, True, "(right)")]
    assert duckdb.sql(query).fetchall() == expected


def test_files_of_format_version_1_still_open():
    policy = pod.load_policy(STORED / "policy-v1.parquet")
    assert len(policy) == 756 and pod.run(pod.load("taxi/city-2"), policy).steps == 47
    options = pod.load_options(STORED / "options-v1.parquet")
    assert (options.method, len(options)) == ("ptops", 2) and pod.run(lamps(5), options).steps == 5


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_file_is_refused_or_unharmed(tmp_path_factory, data):
    original = (STORED / "options-v1.parquet").read_bytes()
    at, width = data.draw(st.integers(0, len(original) - 1)), data.draw(st.sampled_from([1, 1, 1, 8, len(original)]))
    path = tmp_path_factory.getbasetemp() / "damaged.parquet"
    path.write_bytes(
        original[:at] + data.draw(st.binary(min_size=min(width, 8), max_size=min(width, 8))) + original[at + width :]
    )
    try:
        loaded = pod.load_options(path)
    except pod.PodLogicError as error:
        assert str(path) in str(error)
    else:
        assert [list(each.policy) for each in loaded] == [
            list(each.policy) for each in pod.load_options(STORED / "options-v1.parquet")
        ]


def test_other_and_newer_files_are_refused_by_name(tmp_path):
    path = tmp_path / "other.parquet"
    table = pa.table({"a": [1]})
    pq.write_table(table, path)
    with pytest.raises(pod.PodLogicError, match="holds no pod_logic policy"):
        pod.load_options(path)
    header = json.dumps({"version": 99}).encode()
    pq.write_table(
        table.replace_schema_metadata({"pod_logic": header, "pod_logic_crc32": str(zlib.crc32(header))}), path
    )
    with pytest.raises(pod.PodLogicError, match="version 99"):
        pod.load_options(path)


def test_a_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path, monkeypatch):
    path = tmp_path / "policy.parquet"
    path.write_bytes(b"earlier")

    def full_disk(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pq.ParquetWriter, "write_table", full_disk)
    with pytest.raises(pod.PodLogicError, match="No space left"):
        pod.solve(lamps(2)).policy.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"earlier"


def test_stored_rules_of_version_1_still_act():
    assert pod.run(lamps(9), pod.load_options(STORED / "rules-v1.parquet")).steps == 9
