"""Policy tables in one versioned Parquet file, which any Parquet reader can open."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pod_logic.errors import PodLogicError
from pod_logic.files import PathLike, replacing
from pod_logic.language.types import BOOL, Enum, Value
from pod_logic.model.loading import Loader
from pod_logic.model.state import Action
from pod_logic.model.task import Task
from pod_logic.policies.columns import UNDEFINED, Column
from pod_logic.policies.policy import Policy, QValues, starts_of
from pod_logic.policies.statics import statics_of

FORMAT_VERSION = 1
_HEADER, _CHECKSUM = b"pod_logic", b"pod_logic_crc32"
_TEXT = pa.dictionary(pa.int32(), pa.string())


class Stored(NamedTuple):
    name: str
    policy: Policy
    settings: dict[str, Any]


def _labels(indexes: np.ndarray, names: Sequence[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(indexes.astype(np.int32), pa.array(names, pa.string()))


def to_arrow(policy: Policy) -> pa.Table:
    arrays = {}
    for column, cells in zip(policy.columns, policy.cells.T):
        if isinstance(column.type, Enum):
            arrays[column.name] = _labels(cells, column.type.values)
        elif column.type == BOOL:
            arrays[column.name] = pa.array(cells.astype(bool))
        else:
            arrays[column.name] = pa.array(cells.astype(np.int64), mask=cells.astype(np.int64) == UNDEFINED)
    names = [str(action) for action in policy.actions]
    arrays["action"] = _labels(policy.choices, names)
    if policy.q:
        arrays["q_actions"] = pa.LargeListArray.from_arrays(policy.q.starts, _labels(policy.q.actions, names))
        arrays["q_values"] = pa.LargeListArray.from_arrays(policy.q.starts, policy.q.values)
    return pa.table(arrays)


def _json_args(args: Sequence[Value]) -> list[Any]:
    return [sorted(arg) if isinstance(arg, frozenset) else arg for arg in args]


def _args(values: Sequence[Any]) -> tuple[Value, ...]:
    return tuple(frozenset(value) if isinstance(value, list) else value for value in values)


def write_tables(path: PathLike, header: dict[str, Any], tables: Sequence[Stored]) -> None:
    """Each table's rows follow the last's, under its name in the `option` column, and null in others' columns."""
    parts = [
        to_arrow(each.policy).add_column(0, "option", _labels(np.zeros(len(each.policy)), [each.name]))
        for each in tables
    ]
    entries = [
        {
            "name": name,
            "rows": len(policy),
            "task": policy.task.to_text(),
            "objects": policy.objects,
            "columns": [[column.place[0], _json_args(column.place[1]), column.referent] for column in policy.columns],
            "actions": [[action.name, _json_args(action.args)] for action in policy.actions],
            "has_q": policy.q is not None,
            "settings": settings,
        }
        for name, policy, settings in tables
    ]
    text = json.dumps({"version": FORMAT_VERSION, **header, "tables": entries}).encode()
    fields = {"option": _TEXT} | {field.name: field.type for part in parts for field in part.schema}
    ordered = sorted(fields.items(), key=lambda field: field[0] in ("action", "q_actions", "q_values"))
    schema = pa.schema(ordered, metadata={_HEADER: text, _CHECKSUM: str(zlib.crc32(text))})
    with replacing(path) as scratch, open(scratch, "wb") as file:
        with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer:
            for part in filter(len, parts):
                arrays = [part[f.name] if f.name in part.schema.names else pa.nulls(len(part), f.type) for f in schema]
                writer.write_table(pa.table(arrays, schema=schema))


def read_tables(path: PathLike) -> tuple[dict[str, Any], list[Stored]]:
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise PodLogicError(f"cannot read {path}: {error.strerror}") from None
    try:
        parquet = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        header = _header(parquet.metadata.metadata or {})
        groups = iter(range(parquet.num_row_groups))
        return header, [_read_table(parquet, groups, entry) for entry in header.pop("tables")]
    except PodLogicError as error:
        raise PodLogicError(f"cannot open {path}: {error}") from None
    except (pa.ArrowException, OSError, LookupError, ValueError, TypeError, AttributeError, StopIteration) as error:
        cause = str(error).partition("\n")[0]
        raise PodLogicError(f"{path} is damaged, or is not a policy or options file ({cause})") from None


def _header(metadata: dict[bytes, bytes]) -> dict[str, Any]:
    if _HEADER not in metadata:
        raise PodLogicError("it is a Parquet file, but holds no pod_logic policy or options")
    if int(metadata[_CHECKSUM]) != zlib.crc32(metadata[_HEADER]):
        raise ValueError("its header fails the checksum")
    header: dict[str, Any] = json.loads(metadata[_HEADER])
    if header["version"] > FORMAT_VERSION:
        raise PodLogicError(f"it has format version {header['version']}, which needs a newer pod_logic")
    return header


def _indexes(labels: pa.ChunkedArray, names: Sequence[str]) -> np.ndarray:
    found = pc.index_in(labels, value_set=pa.array(names, pa.string()))
    if found.null_count:
        raise ValueError("a cell holds a name that its column does not allow")
    # Arrow's arrays are read-only, for which kernels would be compiled again.
    return np.require(found, np.int32, "W")


def _read_table(parquet: pq.ParquetFile, groups: Any, entry: dict[str, Any]) -> Stored:
    task = Loader().from_text(entry["task"])
    columns = tuple(Column.of(task, (symbol, _args(args)), referent) for symbol, args, referent in entry["columns"])
    actions = tuple(Action(name, _args(args)) for name, args in entry["actions"])
    wanted = [column.name for column in columns] + ["action"] + ["q_actions", "q_values"] * entry["has_q"]
    parts = [parquet.schema_arrow.empty_table().select(wanted)]
    while sum(map(len, parts)) < entry["rows"]:
        parts.append(parquet.read_row_group(next(groups)).select(wanted))
    table = pa.concat_tables(parts)
    if len(table) != entry["rows"]:
        raise ValueError("it has the wrong number of rows")
    cells = np.empty((len(table), len(columns)), dtype=np.int64)
    for n, column in enumerate(columns):
        if isinstance(column.type, Enum):
            cells[:, n] = _indexes(table[column.name], column.type.values)
        else:
            cells[:, n] = table[column.name].cast(pa.int64()).fill_null(UNDEFINED)
    cells = cells.astype(np.min_scalar_type(-int(np.abs(cells).max(initial=1)) - 1))
    names = [str(action) for action in actions]
    policy = Policy(task, tuple(entry["objects"]), columns, cells, actions, _indexes(table["action"], names))
    _check_objects(task, policy)
    return Stored(
        entry["name"], replace(policy, q=_q_values(table, names)) if entry["has_q"] else policy, entry["settings"]
    )


def _check_objects(task: Task, policy: Policy) -> None:
    used = {name for action in np.unique(policy.choices) for _, name in policy.action_objects[action]}
    used.update(name for column in policy.columns for name in column.objects)
    if not used <= set(policy.objects) <= statics_of(task).classes.keys():
        raise ValueError("its rows name objects that it does not have")


def _q_values(table: pa.Table, names: Sequence[str]) -> QValues:
    counts, other = (np.array(pc.list_value_length(table[name]).fill_null(0)) for name in ("q_actions", "q_values"))
    values = np.require(pc.list_flatten(table["q_values"]), float, "W")
    if not (np.array_equal(counts, other) and counts.all() and np.isfinite(values).all()):
        raise ValueError("its Q-values do not match their actions")
    return QValues(starts_of(counts), _indexes(pc.list_flatten(table["q_actions"]), names), values)
