"""Serves diagnostics, hover, definitions, completion and formatting over the Language Server Protocol."""

import asyncio
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from pod_logic import __version__
from pod_logic.errors import PodLogicError
from pod_logic.files import read_text
from pod_logic.interop.lsp.cursor import Cursor
from pod_logic.interop.lsp.lookup import completions, meanings
from pod_logic.interop.lsp.positions import Positions
from pod_logic.interop.lsp.symbols import Symbol, declared_symbols
from pod_logic.language.diagnostics import Diagnostic
from pod_logic.language.formatter import format_text
from pod_logic.language.review import Reviewed, review
from pod_logic.language.source import Source, Span

# How long typing must pause before a check starts.
_PAUSE_SECONDS = 0.1
_MAX_DIAGNOSTICS = 1000
_SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}
_ICONS = {
    kind: icon
    for icon, kinds in {
        lsp.CompletionItemKind.Class: ("class", "type"),
        lsp.CompletionItemKind.Field: ("attribute",),
        lsp.CompletionItemKind.Function: ("predicate", "function", "derived", "effect", "action"),
        lsp.CompletionItemKind.Variable: ("variable", "parameter"),
        lsp.CompletionItemKind.Constant: ("object", "constant", "enum value"),
    }.items()
    for kind in kinds
}


class _Buffer:
    """One version of an open document."""

    def __init__(self, server: "Server", uri: str, earlier_symbols: list[Symbol]) -> None:
        self._server, self._earlier_symbols = server, earlier_symbols
        document = server.workspace.get_text_document(uri)
        self.text, self.version = document.source, document.version
        self.path = _path(uri)
        self.source = Source(self.text, str(self.path or uri))
        self.positions = Positions(self.source, server.workspace.position_codec)

    @cached_property
    def reviewed(self) -> Reviewed:
        return review([(self.source, self.path)], read=self._server.read)[0]

    @cached_property
    def symbols(self) -> list[Symbol]:
        """While the text does not parse, those of the last version that did."""
        return declared_symbols(self.reviewed.definitions) or self._earlier_symbols

    @property
    def latest_symbols(self) -> list[Symbol]:
        return self.symbols if "reviewed" in vars(self) else self._earlier_symbols

    def cursor(self, position: lsp.Position) -> Cursor:
        return Cursor(self.source, self.positions.offset(position))


def _path(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path) if path else None


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("pod-logic", __version__, text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
        self.buffers: dict[str, _Buffer] = {}
        self._checking: asyncio.Task[None] | None = None

    def read(self, path: Path) -> str:
        """A file as the editor has it, saved or not."""
        opened = [buffer.text for buffer in self.buffers.values() if buffer.path == path]
        return opened[0] if opened else read_text(path)

    def refresh(self, changed: str | None = None) -> None:
        """Check every open document again, since any of them may depend on the one that changed."""
        uris = [uri for uri in self.buffers if uri != changed]
        earlier = {uri: buffer.latest_symbols for uri, buffer in self.buffers.items()}
        self.buffers = {uri: _Buffer(self, uri, earlier.get(uri, [])) for uri in ([changed] if changed else []) + uris}
        if self._checking:
            self._checking.cancel()
        self._checking = asyncio.create_task(self._check(dict(self.buffers)))

    async def _check(self, buffers: dict[str, _Buffer]) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        for uri, buffer in buffers.items():
            self._publish(uri, buffer)
            await asyncio.sleep(0)
        for uri, buffer in buffers.items():
            if not buffer.reviewed.report.error_count and await asyncio.to_thread(_finds_contradictions, buffer):
                self._publish(uri, buffer)

    def _publish(self, uri: str, buffer: _Buffer) -> None:
        found = buffer.reviewed.report.diagnostics
        own = [(each, span) for each in found if each.file == buffer.source.name for span in (each.span, *each.repeats)]
        shown = [self._own(each, span, buffer) for each, span in own[:_MAX_DIAGNOSTICS]]
        if elsewhere := [each for each in found if each.file != buffer.source.name and each.severity == "error"]:
            shown.append(self._elsewhere(elsewhere, buffer))
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, shown, buffer.version))

    def _own(self, diagnostic: Diagnostic, span: Span, buffer: _Buffer) -> lsp.Diagnostic:
        # A missing parenthesis has no width, and a long form would hide the text under one underline.
        end = span.start + len(span.written.partition("\n")[0])
        start = max(0, span.start - 1) if end == span.start else span.start
        return lsp.Diagnostic(
            buffer.positions.range(Span(buffer.source, start, end)),
            "\n".join(filter(None, [diagnostic.message, diagnostic.hint])),
            _SEVERITIES[diagnostic.severity],
            source="pod-logic",
        )

    def _elsewhere(self, errors: list[Diagnostic], buffer: _Buffer) -> lsp.Diagnostic:
        """The errors of the document's domain, shown where the document names it."""
        named = re.search(r"\(\s*:domain[^()]*\)", buffer.source.text, re.IGNORECASE)
        return lsp.Diagnostic(
            buffer.positions.range(Span(buffer.source, *(named.span() if named else (0, 0)))),
            f"{errors[0].span.location}: {errors[0].message}",
            lsp.DiagnosticSeverity.Error,
            source="pod-logic",
            related_information=[
                lsp.DiagnosticRelatedInformation(self.location(each.span), each.message) for each in errors[:20]
            ],
        )

    def location(self, span: Span) -> lsp.Location:
        source = span.source
        opened = [uri for uri, buffer in self.buffers.items() if buffer.source.name == source.name]
        uri = opened[0] if opened else Path(source.name).absolute().as_uri()
        return lsp.Location(uri, Positions(source, self.workspace.position_codec).range(span))


def _finds_contradictions(buffer: _Buffer) -> bool:
    from pod_logic.language.contradictions import warn_contradictions

    _, definitions, report = buffer.reviewed
    before = len(report.diagnostics)
    warn_contradictions([(definitions, report)])
    return len(report.diagnostics) > before


def _markdown(symbols: list[Symbol]) -> lsp.MarkupContent:
    """Users' text stays inside a fence that it cannot close."""
    blocks = []
    for symbol in symbols:
        comments = [f"; {line}" for line in (symbol.kind, *symbol.documentation.splitlines())]
        text = "\n".join([symbol.shape, *comments])
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        blocks.append(f"{fence}lisp\n{text}\n{fence}")
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, "\n\n".join(blocks))


server = Server()


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: lsp.DidOpenTextDocumentParams) -> None:
    server.refresh(params.text_document.uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: lsp.DidChangeTextDocumentParams) -> None:
    server.refresh(params.text_document.uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: lsp.DidSaveTextDocumentParams) -> None:
    server.refresh(params.text_document.uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: lsp.DidCloseTextDocumentParams) -> None:
    server.buffers.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))
    server.refresh()


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def _hover(params: lsp.HoverParams) -> lsp.Hover | None:
    if buffer := server.buffers.get(params.text_document.uri):
        cursor = buffer.cursor(params.position)
        if cursor.word and (symbols := meanings(cursor, buffer.symbols)):
            return lsp.Hover(_markdown(symbols), buffer.positions.range(cursor.word))
    return None


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(params: lsp.DefinitionParams) -> list[lsp.Location]:
    buffer = server.buffers.get(params.text_document.uri)
    symbols = meanings(buffer.cursor(params.position), buffer.symbols) if buffer else []
    return [server.location(symbol.span) for symbol in symbols if symbol.span]


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["(", "?", ":"]))
def _completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    buffer = server.buffers.get(params.text_document.uri)
    if buffer is None:
        return []
    cursor = buffer.cursor(params.position)
    # Editors end a word at '-', '?' and ':', so each item says what it replaces.
    start = buffer.positions.position(cursor.word.start) if cursor.word else params.position
    return [
        lsp.CompletionItem(
            symbol.name,
            kind=_ICONS.get(symbol.kind, lsp.CompletionItemKind.Keyword),
            detail=symbol.shape.partition("\n")[0],
            documentation=symbol.summary or None,
            text_edit=lsp.TextEdit(lsp.Range(start, params.position), symbol.name),
        )
        for symbol in completions(cursor, buffer.symbols)
    ]


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def _formatting(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    if buffer := server.buffers.get(params.text_document.uri):
        with suppress(PodLogicError):  # The syntax error is already underlined.
            if (formatted := format_text(buffer.text)) != buffer.text:
                return [lsp.TextEdit(buffer.positions.whole(), formatted)]
    return []
