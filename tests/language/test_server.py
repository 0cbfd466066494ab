"""The language server, through pygls's client over standard input and output."""

import asyncio
import sys

import pytest

pytest.importorskip("pygls")

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

DOMAIN = """\
(define (domain lamps)
  (:classes (lamp (lit - bool) (watts - (int 0 99))))
  ; Worth switching off.
  (:derived (wasteful ?l - lamp) (and (lit ?l) (> (watts ?l) 40)))
  (:action dim
    :parameters (?bulb - lamp)
    :precondition (wasteful ?bulb)
    :effect (not (lit ?bulb))))
"""
PROBLEM = """\
(define (problem hall)
  (:domain lamps)
  (:objects desk - lamp)
  (:init (= (watts desk) 60))
  (:goal (not (wasteful desk))))
"""


class Editor:
    """Texts mark the cursor with |."""

    def __init__(self, folder):
        self.folder, self.loop, self.version = folder, asyncio.new_event_loop(), 0
        self.client, self.published = LanguageClient("test", "1"), asyncio.Queue()
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self.published.put_nowait(params))
        self.opened = set()
        self.wait(lambda: self.client.start_io(sys.executable, "-m", "pod_logic", "lsp", "--stdio"))
        self.wait(lambda: self.client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities())))
        self.client.initialized(lsp.InitializedParams())

    def wait(self, start):
        async def run():
            return await asyncio.wait_for(start(), 60)

        return self.loop.run_until_complete(run())

    def uri(self, name):
        return (self.folder / name).as_uri()

    def type(self, name, text):
        uri, typed = self.uri(name), text.replace("|", "")
        self.version += 1
        if name in self.opened:
            document = lsp.VersionedTextDocumentIdentifier(self.version, uri)
            change = lsp.TextDocumentContentChangeWholeDocument(typed)
            self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
        else:
            item = lsp.TextDocumentItem(uri, "oomdp", self.version, typed)
            self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        self.opened.add(name)
        lines = text.partition("|")[0].split("\n")
        position = lsp.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        return {"text_document": lsp.TextDocumentIdentifier(uri), "position": position}

    def diagnostics(self, name, until=bool):
        while True:
            params = self.wait(self.published.get)
            if params.uri == self.uri(name) and until(params.diagnostics):
                return params.diagnostics

    def hover(self, name, text):
        params = lsp.HoverParams(**self.type(name, text))
        return self.wait(lambda: self.client.text_document_hover_async(params))

    def definition(self, name, text):
        params = lsp.DefinitionParams(**self.type(name, text))
        [found] = self.wait(lambda: self.client.text_document_definition_async(params))
        return found.uri, found.range.start.line, found.range.start.character

    def complete(self, name, text):
        params = lsp.CompletionParams(**self.type(name, text))
        return {item.label: item for item in self.wait(lambda: self.client.text_document_completion_async(params))}

    def close_all(self):
        while self.opened:
            document = lsp.TextDocumentIdentifier(self.uri(self.opened.pop()))
            self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(document))
        self.wait(lambda: self.client.text_document_hover_async(lsp.HoverParams(document, lsp.Position(0, 0))))
        while not self.published.empty():
            self.published.get_nowait()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("é dit")
    (folder / "domain.oomdp").write_text(DOMAIN)
    editor = Editor(folder)
    yield editor
    editor.wait(lambda: editor.client.shutdown_async(None))
    editor.client.exit(None)
    editor.wait(editor.client.stop)
    editor.loop.close()


@pytest.fixture
def editor(running):
    yield running
    running.close_all()


def test_diagnostics_come_and_go_while_typing(editor):
    editor.type("hall.oomdp", PROBLEM.replace("wasteful", "wastful"))
    [error] = editor.diagnostics("hall.oomdp")
    assert error.range == lsp.Range(lsp.Position(4, 15), lsp.Position(4, 22))
    assert error.severity == lsp.DiagnosticSeverity.Error and "did you mean 'wasteful'?" in error.message
    editor.type("hall.oomdp", PROBLEM)
    assert not editor.diagnostics("hall.oomdp", until=lambda found: not found)


def test_positions_count_utf_16_units_of_the_text_as_typed(editor):
    line = "  (:objects desk 💡 cafe\u0301 - lmp)"
    editor.type("hall.oomdp", PROBLEM.replace("  (:objects desk - lamp)", line).replace("\n", "\r\n"))
    [error] = editor.diagnostics("hall.oomdp")
    assert error.range == lsp.Range(lsp.Position(2, 28), lsp.Position(2, 31))
    hover = editor.hover("hall.oomdp", PROBLEM.replace("desk - lamp", "desk 💡💡💡 e\u0301 - l|amp"))
    assert hover.range == lsp.Range(lsp.Position(2, 29), lsp.Position(2, 33))


def test_a_problem_follows_its_unsaved_domain(editor):
    editor.type("hall.oomdp", PROBLEM)
    editor.type("domain.oomdp", DOMAIN.replace("wasteful", "greedy"))
    assert "'wasteful'" in editor.diagnostics("hall.oomdp")[0].message
    editor.type("domain.oomdp", DOMAIN.replace("(lit ?bulb)", "(lit ?blub)"))
    [error] = editor.diagnostics("hall.oomdp", until=lambda found: "?blub" in str(found))
    assert error.range.start.line == 1
    assert error.related_information[0].location.uri == editor.uri("domain.oomdp")


def test_contradictions(editor):
    editor.type("domain.oomdp", DOMAIN.replace("40", "400"))
    [warning] = editor.diagnostics("domain.oomdp")
    assert warning.severity == lsp.DiagnosticSeverity.Warning and "'wasteful' can never hold" in warning.message


@pytest.mark.parametrize(
    ("plain", "marked", "shown"),
    [
        ("(wasteful ?bulb", "(was|teful ?bulb", ["(wasteful ?l - lamp)", "Worth switching off."]),
        ("(watts ?l", "(watts| ?l", ["(watts ?object - lamp) - (int 0 99)"]),
        ("(lit ?bulb", "(lit |?bulb", ["?bulb - lamp"]),
        ("(?bulb - lamp", "(?bu|lb - lamp", ["?bulb - lamp"]),
        ("(not", "(n|ot", ["(not PART)"]),
    ],
)
def test_hover(editor, plain, marked, shown):
    text = editor.hover("domain.oomdp", DOMAIN.replace(plain, marked)).contents.value
    assert all(part in text for part in shown)


def test_no_hover_in_a_comment(editor):
    assert editor.hover("domain.oomdp", DOMAIN.replace("Worth", "la|mp")) is None


def test_definitions(editor):
    domain, hall = editor.uri("domain.oomdp"), editor.uri("hall.oomdp")
    assert editor.definition("hall.oomdp", PROBLEM.replace("wasteful", "waste|ful")) == (domain, 3, 13)
    assert editor.definition("hall.oomdp", PROBLEM.replace("- lamp", "- la|mp")) == (domain, 1, 13)
    assert editor.definition("hall.oomdp", PROBLEM.replace("watts desk", "watts d|esk")) == (hall, 2, 12)
    assert editor.definition("domain.oomdp", DOMAIN.replace("(watts ?l", "(watts ?|l")) == (domain, 3, 22)
    options = "(define (options o) (:domain lamps) (:option off (:rule (?l - lamp) true (di|m ?l))))"
    assert editor.definition("off.oomdp", options) == (domain, 4, 11)


@pytest.mark.parametrize(
    ("plain", "typing", "offered", "withheld"),
    [
        ("(wasteful ?bulb)", "(and (wa|", {"wasteful", "lit", "exists"}, {"assign", "lamp", "?bulb"}),
        ("(not (lit ?bulb))", "(when (lit ?bulb) (|))", {"lit", "assign"}, {"wasteful", "exists"}),
        ("(not (lit ?bulb))", "(when (|) (lit ?bulb))", {"wasteful"}, {"assign"}),
        ("(lit ?bulb)", "(lit ?|)", {"?bulb"}, {"?l", "lit"}),
        ("?bulb - lamp", "?bulb - |", {"lamp", "bool"}, {"lit"}),
        ("(:action dim", "(:|) (:action dim", {":action", ":legend"}, {":init", "lit"}),
        (":effect (not", ":e| (not", {":effect"}, {":precondition"}),
    ],
)
def test_completion_in_unfinished_text(editor, plain, typing, offered, withheld):
    editor.hover("domain.oomdp", DOMAIN.replace("lamps", "la|mps"))
    labels = editor.complete("domain.oomdp", DOMAIN.replace(plain, typing)).keys()
    assert offered <= labels and not withheld & labels


def test_completion_replaces_the_whole_word(editor):
    item = editor.complete("domain.oomdp", DOMAIN.replace("(lit ?bulb)", "(lit ?b|)"))["?bulb"]
    assert item.text_edit == lsp.TextEdit(lsp.Range(lsp.Position(7, 22), lsp.Position(7, 24)), "?bulb")


def test_formatting(editor):
    def edits(text):
        document = editor.type("hall.oomdp", text)["text_document"]
        params = lsp.DocumentFormattingParams(document, lsp.FormattingOptions(2, True))
        return list(editor.wait(lambda: editor.client.text_document_formatting_async(params)))

    assert edits(PROBLEM.replace("  ", "")) == [
        lsp.TextEdit(lsp.Range(lsp.Position(0, 0), lsp.Position(5, 0)), PROBLEM)
    ]
    assert edits(PROBLEM) == edits(PROBLEM + "(") == []
