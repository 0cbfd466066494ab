"""A set of options, as a method discovers it and as a file holds it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pod_logic.discovery.tables import TableOption
from pod_logic.errors import PodLogicError
from pod_logic.files import PathLike, read_text, write_text
from pod_logic.language.diagnostics import Report
from pod_logic.language.documents import locate, open_document
from pod_logic.language.source import Source
from pod_logic.model.task import Task
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import BoundOption, Option
from pod_logic.policies.rules import RuleOption, rule_options
from pod_logic.progress import track


@dataclass(frozen=True, eq=False)
class Options:
    method: str
    members: Sequence[Option]

    @staticmethod
    def of_policy(policy: Policy) -> "Options":
        """A policy as one option."""
        return Options("policy", [TableOption(policy.task.name, policy, grounding="own")])

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[Option]:
        return iter(self.members)

    def bind(self, task: Task) -> list[BoundOption]:
        """Fit each option to a task."""
        bound = []
        with track(f"Mapping {self.method} options", len(self)) as advance:
            for option in self.members:
                bound.append(option.bind(task))
                advance(len(bound))
        return bound

    def save(self, path: PathLike) -> None:
        """Write tables as a Parquet file. Rules are text, which under a name that ends in .parquet is its header."""
        text = "\n".join(sorted({each.source.text for each in self if isinstance(each, RuleOption)}))
        tables = [each for each in self if isinstance(each, TableOption)]
        if len(tables) < len(self) and not all(isinstance(each, RuleOption) for each in self):
            raise PodLogicError(
                f"the options of '{self.method}' are neither all tables nor all rules, so they cannot be saved"
            )
        if text and not _is_parquet_name(path):
            write_text(path, text)
            return
        from pod_logic.policies.storage import Stored, write_tables

        header = {"kind": "rules", "text": text} if text else {"kind": "options", "method": self.method}
        write_tables(path, header, [Stored(each.name, each.policy, each.settings()) for each in tables])


def _of_text(text: str, path: Path) -> Options:
    rules = rule_options(Source(text, str(path)))
    return Options(rules[0].definition.name, rules)


def _is_parquet_name(path: PathLike) -> bool:
    return str(path).lower().endswith(".parquet")


def _is_table_file(path: Path) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(4) == b"PAR1" or _is_parquet_name(path)
    return False


def is_saved(name: PathLike) -> bool:
    """Whether a source names a file for `load_saved` rather than a problem."""
    with suppress(PodLogicError):
        path = locate(name)
        return _is_table_file(path) or {each.kind for each in open_document(path, Report()).definitions} == {"options"}
    return False


def load_saved(name: PathLike) -> Options | Policy:
    """Whatever a file holds: options, or a policy."""
    path = locate(name)
    if not _is_table_file(path):
        return _of_text(read_text(path), path)
    from pod_logic.policies.storage import read_tables

    header, tables = read_tables(path)
    try:
        if header["kind"] == "policy":
            return tables[0].policy
        if header["kind"] == "rules":
            return _of_text(str(header["text"]), path)
        return Options(
            str(header["method"]), [TableOption(name, policy, **settings) for name, policy, settings in tables]
        )
    except (LookupError, TypeError) as error:
        raise PodLogicError(f"{path} is damaged: its header is not complete ({error})") from None
