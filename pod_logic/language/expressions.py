"""Type-checks conditions and terms."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import chain

from pod_logic.language.arithmetic import ARITHMETIC, COMPARISONS
from pod_logic.language.definitions import Domain, Signature
from pod_logic.language.diagnostics import Malformed, Report, plural
from pod_logic.language.keywords import AGGREGATES, CONNECTIVES, EFFECT_WORDS, UNSUPPORTED, refusal
from pod_logic.language.reader import Atom, Form, Node
from pod_logic.language.scope import Scope, Variables
from pod_logic.language.syntax import TOTALS, Call, Const, Expr, Op, Parameter, Quantified, Read, Var
from pod_logic.language.types import (
    BOOL,
    INT,
    NONE,
    NUMBER,
    OBJECT,
    REAL,
    UNKNOWN,
    Enum,
    Objects,
    SetOf,
    Type,
    in_range,
    is_numeric,
    value_text,
)

Typed = tuple[Expr, Type]

OPERATORS = (*CONNECTIVES, "exists", "forall", "count", "sum", "if", "member", *ARITHMETIC, *COMPARISONS)
_MAP_NAME = re.compile(r".+-\d+-\d+")
_OTHER_SPELLINGS = {
    **dict.fromkeys(("!=", "<>", "/="), "write (not (= A B))"),
    **{wrong: f"did you mean '{right}'?" for wrong, right in (("==", "="), ("=<", "<="), ("=>", ">="), ("%", "mod"))},
}
_LITERALS: dict[str, Typed] = {"true": (Const(True), BOOL), "false": (Const(False), BOOL), "none": (Const(None), NONE)}


class Expressions(Scope):
    def __init__(self, domain: Domain, report: Report) -> None:
        super().__init__(domain, report)
        # The classes of the objects that a map has made. After an error, it may have failed to make others.
        self.drawn_classes: set[str] = set()
        self._leaves: dict[str, Expr] = {}
        # Whether a predicate takes arguments of some types.
        self._plain_shapes: dict[tuple, bool] = {}

    def expect(self, node: Node, wanted: Type, variables: Variables) -> Expr:
        """Check an expression against a type. After an error the result is a placeholder."""
        if wanted is BOOL and (atom := self.plain_atom(node, variables)):
            return atom
        try:
            expr, found = self.infer(node, variables, wanted)
            if not self._fits(expr, found, wanted):
                shown = f"'{node.written}' is" if isinstance(node, Atom) else "this is"
                self.report.error(
                    node,
                    f"expected {_describe(wanted, 'a value ')}, but {shown} {_describe(found)}",
                    cause=_if_untyped(node, found),
                )
            return expr
        except Malformed:
            return Const(None, span=node)

    def plain_atom(self, node: Node, variables: Variables) -> Read | None:
        """A predicate on objects and variables of its types, which is most of a PDDL file. None for anything else."""
        if (fact := self.plain_words(node, variables)) is None:
            return None
        leaves = self._leaves
        for word in fact[1]:
            if word not in leaves:
                leaves[word] = Var(word) if word in variables else Const(word)
        return Read(fact[0], tuple([leaves[word] for word in fact[1]]), span=node)

    def plain_words(self, node: Node, variables: Variables) -> tuple[str, tuple[str, ...]] | None:
        """As `plain_atom`, without making nodes."""
        words = node.words() if isinstance(node, Form) else None
        signature = self.domain.symbols.get(words[0]) if words else None
        if not words or signature is None or signature.type is not BOOL:
            return None
        args = tuple(words[1:])
        objects = self.objects
        shape = (words[0], *[objects.get(arg) or getattr(variables.get(arg), "names", None) for arg in args])
        fits = self._plain_shapes.get(shape)
        if fits is None:
            fits = self._plain_shapes[shape] = len(args) == len(signature.parameters) and all(
                self._is_plainly(arg, parameter.type, variables) for arg, parameter in zip(args, signature.parameters)
            )
        return (signature.name, args) if fits else None

    def _is_plainly(self, word: str, wanted: Type, variables: Variables) -> bool:
        types = self.objects.get(word) or getattr(variables.get(word), "names", ())
        if not types or not isinstance(wanted, Objects):
            return False
        return types == wanted.names or self.is_subtype(Objects(types), wanted)

    def condition(self, node: Node, variables: Variables) -> Expr:
        return self.expect(node, BOOL, variables)

    def value_for(self, node: Node, wanted: Type, variables: Variables) -> Expr:
        """Check a value that a place of type `wanted` is to hold."""
        expr = self.expect(node, wanted, variables)
        if isinstance(expr, Const) and is_numeric(wanted) and expr.value is not None:
            if not in_range(expr.value, wanted):
                self.report.error(node, f"{value_text(expr.value)} is outside {wanted}")
        return expr

    def _fits(self, expr: Expr, found: Type, wanted: Type) -> bool:
        if found is wanted or found is UNKNOWN or wanted is UNKNOWN or found == wanted:
            return True
        if isinstance(found, Objects) and isinstance(wanted, Objects):
            if isinstance(expr, Const) and isinstance(expr.value, str):
                return self.has_type(expr.value, wanted) or self.is_suspect(*found.names)
            # PDDL files often pass a variable of a wider type. A class must fit, or its attributes would be missing.
            lenient = not any(name in self.domain.classes for name in wanted.names)
            return (
                self.is_subtype(found, wanted)
                or (lenient and self.overlap(found, wanted))
                or self.is_suspect(*found.names)
            )
        if isinstance(found, Enum) and isinstance(wanted, Enum):
            return not set(found.values).isdisjoint(wanted.values)
        if isinstance(found, SetOf) and isinstance(wanted, SetOf):
            return self.is_subtype(found.members, wanted.members)
        return is_numeric(found) and is_numeric(wanted)

    def infer(self, node: Node, variables: Variables, wanted: Type = UNKNOWN) -> Typed:
        """An expression and its type. `wanted` only settles what a bare name means."""
        if isinstance(node, Atom):
            return self._atom(node, variables, wanted)
        if not node.items:
            return Op("and", (), span=node), BOOL
        head = node.head
        if head in CONNECTIVES:
            self.check_arity(node)
            return Op(head, tuple([self.expect(arg, BOOL, variables) for arg in node.items[1:]]), span=node), BOOL
        if not head:
            raise self.report.error(node, "a form must start with a name", "are there parentheses too many?")
        if head in TOTALS:
            head = self.own_name(head)
        if self.is_declared(head):
            return self.application(node, head, node.items[1:], variables)
        if head in OPERATORS or (head == "goal" and self.may_read_goal):
            return self._operation(node, variables, wanted)
        if head in self.parameters and len(node.items) == 1:
            return Const(self.parameters[head], span=node), NUMBER
        raise self._unknown_head(node)

    def is_declared(self, name: str) -> bool:
        return (
            name in self.domain.symbols
            or name in self.domain.derived
            or any(name in attributes for attributes in self.domain.classes.values())
        )

    def own_name(self, word: str) -> str:
        """The name under which a file's own `reward` or `total-cost` is kept, if it declares one."""
        return hiding(word) if word in TOTALS and hiding(word) in self.domain.symbols else word

    def declared_names(self) -> list[str]:
        attributes = (name for attributes in self.domain.classes.values() for name in attributes)
        return [*self.domain.symbols, *self.domain.derived, *attributes]

    def _unknown_head(self, form: Form) -> Malformed:
        head, at = form.head, form.items[0]
        if head in UNSUPPORTED:
            return self.report.error(at, refusal(head), cause=head)
        if head in _OTHER_SPELLINGS:
            return self.report.error(at, f"unknown operator '{head}'", _OTHER_SPELLINGS[head])
        if head.startswith("?") or at.type == "NUMBER":
            return self.report.error(
                at, f"a form cannot start with '{head}'", "the operator comes first, as in (+ 1 2)"
            )
        if head in TOTALS:
            return self._unreadable_total(at, head)
        if head in EFFECT_WORDS or head in self.domain.effects:
            return self.report.error(at, f"'{head}' is an effect, and cannot stand in a condition or a value")
        if head == "uniform":
            return self.report.error(at, "'uniform' can only give an initial value")
        if head == "goal":
            return self.report.error(at, "(goal LITERAL) can only stand in an option's rule")
        if head in self.domain.parents and head not in self.report.excused:
            return self.report.error(at, f"'{head}' is a type, not a predicate", f"declare the variable as ?x - {head}")
        known = chain(self.declared_names(), OPERATORS)
        return self.report.unknown(at, "predicate, function or attribute", head, known)

    def _unreadable_total(self, at: Node, name: str) -> Malformed:
        return self.report.error(at, f"({name}) is a running total: effects can add to it, but nothing can read it")

    def _atom(self, atom: Atom, variables: Variables, wanted: Type) -> Typed:
        text = atom.text
        if atom.type == "VARIABLE":
            if text not in variables:
                raise self.report.unknown(atom, "variable", text, variables, "no parameter or quantifier binds it")
            return Var(text, span=atom), variables[text]
        if isinstance(wanted, Enum) and text in wanted.values:
            return Const(text, span=atom), Enum((text,))
        if atom.type == "NUMBER" and not (isinstance(wanted, Objects) and text in self.objects):
            return Const(self.number(atom), span=atom), NUMBER
        self.name(atom, "a condition or a value")
        if text in self.objects and not (wanted == BOOL and self.is_declared(text)):
            return Const(text, span=atom), Objects(self.objects[text])
        if text in self.parameters:
            return Const(self.parameters[text], span=atom), NUMBER
        if text in self.enum_values and not isinstance(wanted, Enum):
            return Const(text, span=atom), Enum((text,))
        if self.is_declared(text) and not isinstance(wanted, Objects):
            typed = self.application(atom, text, [], variables)
            self.report.warn(atom, f"'{text}' should be in parentheses: ({text})", cause=("bare", text))
            return typed
        if text in _LITERALS:
            return _LITERALS[text]
        if isinstance(wanted, Enum):
            raise self.report.unknown(atom, "enum value", text, wanted.values, f"expected a value of {wanted}")
        if self.may_borrow and isinstance(wanted, Objects) and f"?{text}" not in variables:
            self.domain.borrowed.append((text, wanted, atom))
            return Const(text, span=atom), UNKNOWN
        if f"?{text}" in variables:
            raise self.report.error(atom, f"unknown object '{text}'", f"did you mean '?{text}'?")
        if self.report.error_count and _MAP_NAME.fullmatch(text) and text.rsplit("-", 2)[0] not in self.drawn_classes:
            raise self.report.follow_on()
        known = chain(self.objects, self.parameters, self.enum_values, variables, _LITERALS)
        raise self.report.unknown(atom, "object" if isinstance(wanted, Objects) else "name", text, known)

    def arguments(
        self, at: Node, name: str, parameters: Sequence[Parameter], args: Sequence[Node], variables: Variables
    ) -> tuple[Expr, ...]:
        if len(args) != len(parameters):
            shape = " ".join([name, *(f"{parameter.name} - {parameter.type}" for parameter in parameters)])
            message = f"'{name}' takes {plural(len(parameters), 'argument')}, not {len(args)}"
            raise self.report.error(at, message, f"it is declared as ({shape})", cause=message)
        return tuple(self.expect(arg, parameter.type, variables) for arg, parameter in zip(args, parameters))

    def application(self, at: Node, name: str, args: Sequence[Node], variables: Variables) -> Typed:
        if name in TOTALS and name in self.domain.symbols:
            raise self._unreadable_total(at, name)
        signature = self.domain.derived.get(name) or self.domain.symbols.get(name)
        if signature is not None:
            kind = Call if name in self.domain.derived else Read
            return kind(name, self.arguments(at, name, signature.parameters, args, variables), span=at), signature.type
        if len(args) != 1:
            raise self.report.error(at, f"the attribute '{name}' takes 1 argument, not {len(args)}")
        owner, type = self.infer(args[0], variables, OBJECT)
        return Read(name, (owner,), span=at), self._attribute_type(args[0], name, type)

    def _attribute_type(self, at: Node, name: str, owner: Type) -> Type:
        if owner == UNKNOWN:
            return UNKNOWN
        if not isinstance(owner, Objects) or owner == NONE:
            raise self.report.error(at, f"the attribute '{name}' needs an object, but this is {_describe(owner)}")
        found: list[Signature | None] = [self.domain.attributes(type).get(name) for type in owner.names]
        types = {attribute.type if attribute else None for attribute in found}
        if len(types) > 1 or not found[0]:
            if self.is_suspect(*owner.names):
                raise self.report.follow_on()
            owners = " and ".join(str(each.parameters[0].type) for each in self.domain.signatures(name))
            raise self.report.error(
                at,
                f"{owner} has no attribute '{name}'",
                f"'{name}' belongs to {owners}",
                cause=_if_untyped(at, owner) or (owner, name),
            )
        return found[0].type

    def _operation(self, form: Form, variables: Variables, wanted: Type) -> Typed:
        head, args = form.head, form.items[1:]
        if head in ("exists", "forall", "count", "sum") or (head in AGGREGATES and _binds_variables(args)):
            _, declared, body = self.form(form, f"({head} (VARIABLES) BODY)", 3, 3)
            parameters, inner = self.bind(declared, variables)
            checked = self.expect(body, NUMBER if head in ("sum", "min", "max") else BOOL, inner)
            return Quantified(head, parameters, checked, span=form), NUMBER if head in AGGREGATES else BOOL
        self.check_arity(form)
        if head == "if":
            test = self.condition(args[0], variables)
            branches, type = self._alike(form, args[1], args[2], variables, wanted)
            return Op(head, (test, *branches), span=form), type
        if head == "=":
            return Op(head, self._alike(form, args[0], args[1], variables, UNKNOWN)[0], span=form), BOOL
        if head == "member":
            member = self.expect(args[0], OBJECT, variables)
            return Op(head, (member, self.expect(args[1], SetOf(OBJECT), variables)), span=form), BOOL
        logical = head == "goal"
        operands = tuple(self.expect(arg, BOOL if logical else NUMBER, variables) for arg in args)
        if head == "goal" and operands[0] != Const(None) and literal_parts(operands[0]) is None:
            self.report.error(args[0], "expected a literal: an atom, (not ATOM) or (= PLACE VALUE)")
        if head in ("/", "mod") and operands[1] == Const(0):
            self.report.error(form, "division by zero")
        return Op(head, operands, span=form), BOOL if logical or head in COMPARISONS else NUMBER

    def _alike(
        self, form: Form, left: Node, right: Node, variables: Variables, wanted: Type
    ) -> tuple[tuple[Expr, Expr], Type]:
        """Check two operands that must be of one kind, and give the type that holds both."""
        # A bare name is read last, so that the other side says whether it is an object or an enum value.
        swap = isinstance(left, Atom) and left.type != "VARIABLE"
        first, second = (right, left) if swap else (left, right)
        a: Typed = (Const(None), UNKNOWN)
        b = a
        with suppress(Malformed):
            a = self.infer(first, variables, wanted)
        if wanted == UNKNOWN and not (isinstance(a[1], Enum) and form.head == "if"):
            wanted = OBJECT if isinstance(a[1], Objects) else a[1]
        if a[1] != UNKNOWN or isinstance(second, Form) or second.type == "VARIABLE":
            with suppress(Malformed):
                b = self.infer(second, variables, wanted)
        elif isinstance(a[0], Const) and a[0].value is not None:
            b = self.infer(second, variables, OBJECT)
        return ((b[0], a[0]) if swap else (a[0], b[0])), self._join(form, a[1], b[1])

    def _join(self, form: Form, a: Type, b: Type) -> Type:
        if a == b or UNKNOWN in (a, b):
            return a if a == b else UNKNOWN
        if is_numeric(a) and is_numeric(b):
            return NUMBER
        if isinstance(a, Enum) and isinstance(b, Enum):
            return Enum(tuple(dict.fromkeys(a.values + b.values)))
        if isinstance(a, Objects) and isinstance(b, Objects):
            return Objects(tuple(dict.fromkeys(a.names + b.names)))
        raise self.report.error(
            form, f"'{form.head}' needs two values of one kind, not {_describe(a)} and {_describe(b)}"
        )


def hiding(total: str) -> str:
    """Sets a predicate apart from the running total of the same name. Case does not matter, so it prints back."""
    return total.capitalize()


def literal_parts(expr: Expr) -> tuple[Read | Call, Expr] | None:
    """The term that a literal is about and the value that it asks of it, or None if `expr` is no literal."""
    match expr:
        case Read() | Call():
            return expr, Const(True)
        case Op("not", (Read() | Call() as term,)):
            return term, Const(False)
        case Op("=", (Read() | Call() as term, Const() | Var() as value)):
            return term, value
        case Op("=", (Const() | Var() as value, Read() | Call() as term)):
            return term, value
    return None


def _binds_variables(args: Sequence[Node]) -> bool:
    """Tells the aggregate (max (?x - t) E) from the arithmetic (max A B)."""
    return bool(args) and isinstance(args[0], Form) and args[0].head.startswith("?")


def _if_untyped(node: Node, type: Type) -> Hashable:
    """A common cause for the errors that one forgotten `- TYPE` brings about."""
    if type != OBJECT:
        return None
    return ("untyped", node.written, node.section_start) if node.type == "VARIABLE" else "untyped"


def _describe(type: Type, noun: str = "") -> str:
    if type == BOOL:
        return "a condition"
    return "a number" if type in (NUMBER, INT, REAL) else f"{noun}of type {type}"
