"""Everything that `check` and the editor say about some documents."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pod_logic.errors import PodLogicError
from pod_logic.files import PathLike, read_text
from pod_logic.language.definitions import Domain, OptionsText, Problem
from pod_logic.language.diagnostics import Report
from pod_logic.language.documents import Context, Document, check_document, locate, read_document
from pod_logic.language.source import Source
from pod_logic.language.unused import warn_borrowed, warn_unused_in_domain, warn_unused_in_problem

Checked = Domain | Problem | OptionsText


class Reviewed(NamedTuple):
    document: Document
    definitions: list[Checked]
    report: Report


def review(
    sources: Sequence[tuple[Source, Path | None]],
    domain_file: PathLike | None = None,
    deep: bool = False,
    read: Callable[[Path], str] = read_text,
) -> list[Reviewed]:
    """Check sources together. A domain among them serves the others, whatever its file is called."""
    reports = [Report() for _ in sources]
    documents = [read_document(source, report, path) for (source, path), report in zip(sources, reports)]
    context = Context(documents, read)
    # An unreadable file may be the very domain that another lacks.
    unreadable = any(report.error_count and not document.definitions for document, report in zip(documents, reports))
    results = []
    for document, report in zip(documents, reports):
        definitions = []
        try:
            definitions = check_document(document, report, domain_file, context)
        except PodLogicError as error:
            report.whole_file(document.source.name, str(error))
        if unreadable and document.definitions and not definitions:
            report.withdraw("unknown domain")
        results.append(Reviewed(document, definitions, report))
    problems = [each for result in results for each in result.definitions if isinstance(each, Problem)]
    for result in results:
        if not result.report.error_count:
            _advise(result, problems, context)
    if deep:
        from pod_logic.language.contradictions import warn_contradictions

        warn_contradictions([(each.definitions, each.report) for each in results if not each.report.error_count])
    return results


def _advise(result: Reviewed, problems: list[Problem], context: Context) -> None:
    document, definitions, report = result
    for checked, definition in zip(definitions, document.definitions):
        if isinstance(checked, Domain):
            warn_unused_in_domain(checked, definition, document, context, report)
            warn_borrowed(checked, problems, report)
        elif isinstance(checked, Problem):
            warn_unused_in_problem(checked, definition, report)


def review_files(files: Sequence[PathLike], report: Report, domain_file: PathLike | None, deep: bool) -> None:
    """A file that cannot be read is one more error."""
    sources: list[tuple[Source, Path | None]] = []
    for file in dict.fromkeys(files):
        try:
            path = locate(file)
            sources.append((Source(read_text(path), str(path)), path))
        except PodLogicError as error:
            report.whole_file(str(file), str(error))
    for result in review(sources, domain_file, deep):
        report.extend(result.report)
