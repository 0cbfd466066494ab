import pytest
from lark import Lark, Tree

from pod_logic.language.diagnostics import Report
from pod_logic.language.reader import Form, read
from pod_logic.language.source import Source
from pod_logic.resources import DOMAINS, GRAMMARS

AWKWARD = '(a?b ?c-1 (1 1a -2.5e3 3/4 .8 1. - -x :k) "s ; (" ; (comment\n () ((x)) (f?x))'


def ours(node):
    return [ours(item) for item in node.items] if isinstance(node, Form) else (node.type, node.written)


def larks(node):
    return [larks(child) for child in node.children] if isinstance(node, Tree) else (node.type, str(node))


@pytest.mark.parametrize("text", [AWKWARD, (DOMAINS / "taxi" / "domain.oomdp").read_text()], ids=["awkward", "taxi"])
def test_the_reader_agrees_with_plain_lark(text):
    plain = Lark.open(GRAMMARS / "oomdp.lark", parser="lalr")
    assert [ours(node) for node in read(Source(text), Report())] == larks(plain.parse(text))


@pytest.mark.parametrize("algorithm", ["lalr", "earley"])
def test_another_grammar_imports_ours(algorithm):
    grammar = """
    start: "until" "(" NUMBER ")" form
    %import oomdp (form, KEYWORD, VARIABLE, NUMBER, STRING, NAME, COMMENT, SPACE)
    %ignore COMMENT
    %ignore SPACE
    """
    tree = Lark(grammar, parser=algorithm, import_paths=[GRAMMARS]).parse("until (3) (= (x ?p) 2) ; done")
    assert larks(tree) == [("NUMBER", "3"), [("NAME", "="), [("NAME", "x"), ("VARIABLE", "?p")], ("NUMBER", "2")]]
