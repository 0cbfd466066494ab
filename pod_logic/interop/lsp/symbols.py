"""The names that a document can use, declared and built in."""

from collections.abc import Iterator
from typing import NamedTuple

from pod_logic.language.definitions import ActionSchema, Domain, NamedEffect, OptionsText, Problem, Signature
from pod_logic.language.printer import flat, parameters_tree
from pod_logic.language.source import Span
from pod_logic.language.types import BOOL, Enum, value_text


class Symbol(NamedTuple):
    name: str
    kind: str
    # How it is declared or written.
    shape: str
    span: Span | None = None
    summary: str = ""

    @property
    def documentation(self) -> str:
        """What a built-in word does, or the comment that goes with a declaration."""
        if self.span is None:
            return self.summary
        source, line = self.span.source, self.span.line
        after = source.line(line)[self.span.column :]
        if ";" in after and '"' not in after:
            return after.partition(";")[2].strip("; ")
        above: list[str] = []
        while line > 1 and (text := source.line(line - 1).strip()).startswith(";"):
            above.insert(0, text.strip("; "))
            line -= 1
        return "\n".join(above)


def _header(declared: Signature | ActionSchema | NamedEffect) -> str:
    header = flat([declared.name, *parameters_tree(declared.parameters)])
    return f"{header} - {declared.type}" if isinstance(declared, Signature) and declared.type != BOOL else header


def _objects(objects: dict[str, tuple[str, ...]], spans: dict[str, Span], kind: str) -> Iterator[Symbol]:
    for name, span in spans.items():
        # An object that the map makes is called CLASS-X-Y.
        types = objects.get(name) or name.rsplit("-", 2)[:1]
        yield Symbol(name, kind, f"{name} - {' and '.join(types)}", span)


def _of_domain(domain: Domain) -> Iterator[Symbol]:
    yield Symbol(domain.name, "domain", f"(domain {domain.name})", domain.span)
    for name, span in domain.type_spans.items():
        attributes = (f"\n  ({each.name} - {each.type})" for each in domain.attributes(name).values())
        shape = " - ".join([name, *domain.parents[name]]) + "".join(attributes)
        yield Symbol(name, "class" if name in domain.classes else "type", shape, span)
    for attribute in (attribute for attributes in domain.classes.values() for attribute in attributes.values()):
        yield Symbol(attribute.name, "attribute", _header(attribute), attribute.span)
        for value in attribute.type.values if isinstance(attribute.type, Enum) else ():
            yield Symbol(value, "enum value", f"{value} - {attribute.type}", attribute.span)
    for each in domain.symbols.values():
        yield Symbol(each.name.lower(), "predicate" if each.type == BOOL else "function", _header(each), each.span)
    yield from (Symbol(name, "derived", _header(each), each.span) for name, each in domain.derived.items())
    yield from (Symbol(name, "effect", _header(each), each.span) for name, each in domain.effects.items())
    yield from (Symbol(name, "action", _header(each), each.span) for name, each in domain.actions.items())
    yield from _objects(domain.constants, domain.object_spans, "constant")


def declared_symbols(definitions: list[Domain | Problem | OptionsText]) -> list[Symbol]:
    symbols: list[Symbol] = []
    domains = {}
    for each in definitions:
        domain = each if isinstance(each, Domain) else each.domain
        if domain:
            domains[domain.name] = domain
        if isinstance(each, Problem):
            symbols += _objects(each.objects, each.object_spans, "object")
            for name, value in each.parameters.items():
                symbols.append(Symbol(name, "parameter", f"({name} {value_text(value)})", each.parameter_spans[name]))
        elif isinstance(each, OptionsText):
            symbols += (Symbol(name, "derived", _header(own), own.span) for name, own in each.derived.items())
    return [*symbols, *(symbol for domain in domains.values() for symbol in _of_domain(domain))]


_BUILT_IN = {
    "section": {
        "(:requirements KEYWORD...)": "Read, but not enforced.",
        "(:types NAME... [- PARENT]...)": "Types of objects without attributes.",
        "(:classes (NAME [- PARENT] (ATTRIBUTE... - TYPE)...)...)": "Types whose objects have attributes.",
        "(:constants NAME... - TYPE...)": "Objects that every problem has.",
        "(:predicates (NAME PARAMETERS)...)": "Relations, which are false unless stated.",
        "(:functions (NAME PARAMETERS)... [- TYPE])": "Numbers, which are undefined unless stated.",
        "(:derived (NAME PARAMETERS) [- TYPE] BODY)": "A condition or a value computed from the state.",
        "(:effect (NAME PARAMETERS) EFFECT)": "A named effect. Inside an action: what the action does.",
        "(:action NAME :parameters (...) :precondition CONDITION :effect EFFECT)": "Each part may be left out.",
        "(:domain NAME)": "The domain that this belongs to.",
        "(:objects NAME... - TYPE...)": "The problem's objects, besides those on its map.",
        "(:init FACT...)": "Atoms that hold at the start, and values as (= PLACE VALUE).",
        '(:map "ROW"...)': "Objects drawn with the legend's characters. Bottom left is (0, 0).",
        "(:parameters (NAME DEFAULT)...)": "Numbers that make a problem a family. Inside an action: its variables.",
        '(:scatter COUNT WHAT ["CHARACTERS"])': "Objects that each seed puts on distinct free cells.",
        "(:goal CONDITION)": "The episode ends in success where this holds.",
        "(:terminal CONDITION)": "The episode ends in failure where this holds.",
        "(:start EFFECT)": "Applied to the initial state at each reset.",
        "(:discount NUMBER)": "Makes it a reward task. It is below 1.",
        "(:goal-reward NUMBER)": "Earned on entering a goal state, in a reward task.",
        "(:metric minimize (total-cost))": "Steps cost what their effects add to (total-cost), not 1 each.",
        '(:legend ("c" CLASS-OR-OBJECT (ATTRIBUTE VALUE)...)...)': "What the characters of a map stand for.",
        "(:option NAME RULE...)": "The first rule that gives an available action decides.",
        "(:rule (VARIABLES) CONDITION ACTION)": "Take ACTION with the first binding that meets CONDITION.",
    },
    "connective": {
        "(and PART...)": "Every condition holds, or every effect happens.",
        "(not PART)": "The condition fails, or the atom becomes false.",
        "(forall (VARIABLES) PART)": "The condition holds, or the effect happens, for every binding.",
    },
    "operator": {
        "(or CONDITION...)": "Some condition holds.",
        "(imply A B)": "A fails or B holds.",
        "(exists (VARIABLES) CONDITION)": "Some binding meets the condition.",
        "(count (VARIABLES) CONDITION)": "How many bindings meet the condition.",
        "(sum (VARIABLES) NUMBER)": "The total over all bindings.",
        "(min NUMBER...)": "The least. (min (VARIABLES) NUMBER) is the least over all bindings.",
        "(max NUMBER...)": "The greatest. (max (VARIABLES) NUMBER) is the greatest over all bindings.",
        "(abs NUMBER)": "The absolute value.",
        "(mod A B)": "The remainder, with the sign of B.",
        "(if CONDITION A B)": "A where the condition holds, and B elsewhere.",
        "(member OBJECT SET)": "The set holds the object.",
        "(uniform LOW HIGH)": "An initial value that each seed draws.",
        "(goal LITERAL)": "In a rule: the problem's goal asks for the literal.",
    },
    "built-in effect": {
        "(when CONDITION EFFECT)": "The effect happens if the condition held before the action.",
        "(probabilistic PROBABILITY EFFECT ...)": "One of the effects happens. Leftover probability changes nothing.",
        "(choose (VARIABLES) CONDITION EFFECT)": "The effect happens for one binding that meets the condition.",
        "(assign PLACE VALUE)": "Sets an attribute or a function.",
        "(increase PLACE NUMBER)": "Adds to a number, to (reward) or to (total-cost).",
        "(decrease PLACE NUMBER)": "Subtracts from a number or from (reward).",
    },
    "built-in type": {
        "bool": "True or false. A bool attribute also works as a predicate.",
        "real": "An exact number that never changes.",
        "object": "Any object.",
        "(int LOW HIGH)": "A whole number within bounds. Parameters of :derived and :effect may be plain int.",
        "(enum VALUE...)": "One of some names. The first is the default.",
        "(set CLASS)": "Any set of objects, as a parameter.",
        "(either TYPE...)": "An object of any of the types.",
    },
    "literal": {"true": "", "false": "", "none": "The reference to no object."},
    "part": {":precondition CONDITION": "The action is available where this holds."},
}
BUILT_IN = [
    Symbol(shape.lstrip("(").split()[0], kind, shape, None, summary)
    for kind, entries in _BUILT_IN.items()
    for shape, summary in entries.items()
]
