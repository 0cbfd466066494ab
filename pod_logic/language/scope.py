"""What names mean while a definition is checked, and the reading of names, types and parameter lists."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

from pod_logic.errors import ModelError
from pod_logic.language.arithmetic import ARITHMETIC, exact
from pod_logic.language.definitions import ActionSchema, Domain, NamedEffect, Signature
from pod_logic.language.diagnostics import Malformed, Report, plural
from pod_logic.language.keywords import TYPE_WORDS
from pod_logic.language.reader import Atom, Form, Node
from pod_logic.language.source import Span
from pod_logic.language.syntax import Parameter
from pod_logic.language.types import (
    BOOL,
    INT,
    NUMBER,
    OBJECT,
    REAL,
    UNKNOWN,
    Enum,
    Int,
    Number,
    Objects,
    SetOf,
    Type,
    is_finite,
)

Variables = dict[str, Type]

_BUILT_IN_TYPES: dict[str, Type] = {"bool": BOOL, "int": INT, "real": REAL, "number": NUMBER}
_MAX_BOUND = 2**60
JOIN_HINT = "join several conditions or effects with (and ...)"


class Scope:
    def __init__(self, domain: Domain, report: Report) -> None:
        self.domain = domain
        self.report = report
        self.objects = dict(domain.constants)
        self.parameters: dict[str, Number] = {}
        self.enum_values: set[str] = set()
        # Only a PDDL domain may name objects that its problems declare; only options may ask about the goal.
        self.may_borrow = False
        self.may_read_goal = False
        declared = [*domain.symbols.values(), *domain.derived.values()]
        declared += [attribute for attributes in domain.classes.values() for attribute in attributes.values()]
        types = [signature.type for signature in declared]
        owners: list[Signature | ActionSchema | NamedEffect] = [*declared, *domain.actions.values()]
        for owner in owners + list(domain.effects.values()):
            types += [parameter.type for parameter in owner.parameters]
        self.enum_values.update(value for type in types if isinstance(type, Enum) for value in type.values)

    def form(self, node: Node, shape: str, least: int = 0, most: int | None = None) -> list[Node]:
        """The items of a form that should look like `shape`."""
        if isinstance(node, Atom):
            raise self.report.error(node, f"expected {shape}, found '{node.written}'")
        if len(node.items) < least:
            raise self.report.error(node, f"this form is incomplete; expected {shape}")
        if most is not None and len(node.items) > most:
            hint = JOIN_HINT if shape.endswith(("EFFECT)", "BODY)")) else None
            raise self.report.error(node.items[most], f"this is one part too many; expected {shape}", hint)
        return node.items

    def name(self, node: Node, what: str = "a name") -> str:
        if isinstance(node, Form) or node.type not in ("NAME", "NUMBER") or node.text == "-":
            if node.written == "-" and what in ("a type", "a type's name", "a parent class"):
                raise self.report.error(node, "a type must follow '-'")
            raise self.report.error(node, f"expected {what}, found '{node.written[:40]}'")
        return node.text

    def string(self, node: Node, what: str) -> str:
        if isinstance(node, Form) or node.type != "STRING":
            raise self.report.error(node, f"expected {what} in double quotes")
        return node.text

    def number(self, node: Node) -> Number:
        """A constant: a numeral, a family's parameter, or arithmetic on those."""
        if isinstance(node, Atom):
            if node.type == "NUMBER":
                try:
                    return int(node.text) if node.text.isdigit() else exact(Fraction(node.text))
                except ZeroDivisionError:
                    raise self.report.error(node, "division by zero") from None
            if node.text in self.parameters:
                return self.parameters[node.text]
            if node.type == "NAME":
                raise self.report.unknown(node, "number or parameter", node.text, self.parameters)
        elif node.head in ARITHMETIC:
            self.check_arity(node)
            return self.calculate(node.head, [self.number(item) for item in node.items[1:]], node)
        raise self.report.error(node, "expected a constant number")

    def calculate(self, operator: str, operands: Sequence[Number], span: Span) -> Number:
        try:
            return ARITHMETIC[operator](*operands)
        except ModelError as error:
            raise self.report.error(span, str(error)) from None

    def check_arity(self, form: Form) -> None:
        least, most = _ARITIES.get(form.head, (2, 2))
        given = len(form.items) - 1
        if given < least or (most is not None and given > most):
            before = "at least " if most is None else f"{least} or " if least < most else ""
            raise self.report.error(
                form, f"'{form.head}' takes {before}{plural(most or least, 'argument')}, not {given}"
            )

    def whole_number(self, node: Node) -> int:
        value = self.number(node)
        if not isinstance(value, int) or abs(value) > _MAX_BOUND:
            raise self.report.error(node, "expected a whole number" + " of at most 60 bits" * isinstance(value, int))
        return value

    def type(self, node: Node) -> Type:
        with suppress(Malformed):
            return self._named_type(node) if isinstance(node, Atom) else self._compound_type(node)
        if isinstance(node, Form):
            self.report.excuse(node)
        return UNKNOWN

    def _named_type(self, node: Atom) -> Type:
        name = self.name(node, "a type")
        if name in self.domain.parents:
            return Objects((name,))
        if name in _BUILT_IN_TYPES:
            return _BUILT_IN_TYPES[name]
        raise self.report.unknown(node, "type", name, [*self.domain.parents, *_BUILT_IN_TYPES])

    def _compound_type(self, node: Form) -> Type:
        if node.head == "int":
            _, low, high = self.form(node, "(int LOW HIGH)", 3, 3)
            bounds = self.whole_number(low), self.whole_number(high)
            if bounds[0] > bounds[1]:
                raise self.report.error(node, f"the range {bounds[0]} to {bounds[1]} is empty")
            return Int(*bounds)
        if node.head == "enum":
            values = [self.name(item, "an enum value") for item in self.form(node, "(enum VALUE...)", 2)[1:]]
            if len(set(values)) < len(values):
                raise self.report.error(node, "an enum lists a value twice")
            self.enum_values.update(values)
            return Enum(tuple(values))
        if node.head == "set":
            return SetOf(self.object_type(self.form(node, "(set CLASS)", 2, 2)[1]))
        if node.head == "either":
            members = [self.object_type(item) for item in self.form(node, "(either TYPE...)", 2)[1:]]
            return Objects(tuple(dict.fromkeys(name for member in members for name in member.names)))
        raise self.report.unknown(node, "type", node.head, TYPE_WORDS)

    def object_type(self, node: Node) -> Objects:
        type = self.type(node)
        if isinstance(type, Objects):
            return type
        raise Malformed if type == UNKNOWN else self.report.error(node, f"expected a type of objects, not {type}")

    def typed_list(self, items: Sequence[Node]) -> Iterator[tuple[list[Node], Node | None]]:
        """The groups of `a b - t c`: here ([a, b], t) and ([c], None)."""
        group: list[Node] = []
        remaining = iter(items)
        for item in remaining:
            if isinstance(item, Atom) and item.text.endswith("-") and self._ends_in_dash(item, items):
                self.report.warn(item, "a space is missing before '-'")
                group.append(Atom(item.source, item.start, item.end - 1, item.type, item.text[:-1]))
                item = Atom(item.source, item.end - 1, item.end, "NAME", "-")
            if isinstance(item, Form) or item.type != "NAME" or not item.text.startswith("-"):
                group.append(item)
                continue
            if item.text == "-":
                type = next(remaining, item)
            else:
                self.report.warn(item, "a space is missing between '-' and the type")
                type = Atom(item.source, item.start + 1, item.end, "NAME", item.text[1:])
            yield group, type
            group = []
        if group:
            yield group, None

    def _ends_in_dash(self, item: Atom, items: Sequence[Node]) -> bool:
        """Tells `a b- block` from a list with a name that ends in a dash."""
        if item.text in ("-", "?-") or item.type == "STRING":
            return False
        at = bisect_right(items, item.start, key=lambda each: each.start)
        return any(isinstance(each, Atom) and each.text in self.domain.parents for each in items[at : at + 1])

    def parameter_list(self, items: Sequence[Node], finite: bool, distinct: bool = True) -> tuple[Parameter, ...]:
        parameters: list[Parameter] = []
        for names, type_node in self.typed_list(items):
            type = OBJECT if type_node is None else self.type(type_node)
            if type_node is not None and type_node.type == "VARIABLE":
                raise Malformed
            if finite and type_node is not None and not is_finite(type):
                self.report.error(type_node, f"a variable cannot range over {type}", "give bounds: (int LOW HIGH)")
            for item in names:
                if isinstance(item, Form) or item.type != "VARIABLE":
                    hint = None if isinstance(item, Form) else f"did you mean '?{item.text}', or '- {item.text}'?"
                    raise self.report.error(item, f"expected a variable, found '{item.written[:40]}'", hint)
                if distinct and any(other.name == item.text for other in parameters):
                    self.report.error(item, f"the variable {item.text} is declared twice")
                parameters.append(Parameter(item.text, type, span=item))
        return tuple(parameters)

    def bind(self, node: Node, variables: Variables) -> tuple[tuple[Parameter, ...], Variables]:
        """Read a quantifier's `(VARS)`, and give the variables that its body sees."""
        parameters = self.parameter_list(self.form(node, "a list of variables such as (?x - TYPE)"), finite=True)
        return parameters, variables | variables_of(parameters)

    def declare_objects(self, items: Sequence[Node], into: dict[str, tuple[str, ...]], spans: dict[str, Span]) -> None:
        for names, type_node in self.typed_list(items):
            try:
                types = (OBJECT if type_node is None else self.object_type(type_node)).names
            except Malformed:
                self.report.excused.update(item.written.lower() for item in names)
                continue
            for item in names:
                with suppress(Malformed):
                    name = self.name(item, "an object's name")
                    merged = tuple(dict.fromkeys(self.objects.get(name, ()) + types))
                    if name in self.objects:
                        self._redeclared(item, name, merged)
                    self.objects[name] = into[name] = merged
                    spans.setdefault(name, item)

    def _redeclared(self, item: Node, name: str, types: tuple[str, ...]) -> None:
        if len(types) > 1 and any(type in self.domain.classes for type in types):
            raise self.report.error(item, f"'{name}' is declared as {' and as '.join(types)}; an object has one class")
        self.report.warn(item, f"'{name}' is declared twice; it is of type {' and '.join(types)}")

    def is_suspect(self, *types: str) -> bool:
        """Whether a fault in a class's declaration leaves its attributes or its ancestors in doubt."""
        excused = self.report.excused
        return bool(excused) and any(f"class {name}" in excused for name in self.domain.lineage(*types))

    def is_subtype(self, inner: Objects, outer: Objects) -> bool:
        return all(not set(outer.names).isdisjoint(self.domain.lineage(name)) for name in inner.names)

    def overlap(self, a: Objects, b: Objects) -> bool:
        """Whether some declared type lies within both."""
        lineages = map(self.domain.lineage, self.domain.parents)
        return any(not set(a.names).isdisjoint(line) and not set(b.names).isdisjoint(line) for line in lineages)

    def has_type(self, name: str, type: Objects) -> bool:
        lineage = self.domain.lineage(*self.objects[name])
        return any(wanted in lineage for wanted in type.names)


_ARITIES: dict[str, tuple[int, int | None]] = {
    **dict.fromkeys(("and", "or"), (0, None)),
    **dict.fromkeys(("+", "*", "min", "max"), (1, None)),
    **dict.fromkeys(("not", "abs", "goal"), (1, 1)),
    "-": (1, 2),
    "if": (3, 3),
}


def variables_of(parameters: Sequence[Parameter]) -> Variables:
    return {parameter.name: parameter.type for parameter in parameters}
