"""Writes checked definitions as text that reads back equal."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from pod_logic.language.definitions import Derived, Domain, OptionsText, Piece, Problem, Settings, Signature
from pod_logic.language.formatter import arrange
from pod_logic.language.syntax import (
    TOTAL_COST,
    TRUE,
    Apply,
    Call,
    Choose,
    Const,
    Effect,
    Expr,
    ForEach,
    Op,
    Parameter,
    Probabilistic,
    Quantified,
    Read,
    Together,
    Update,
    Var,
    When,
)
from pod_logic.language.types import BOOL, place_text, value_text

# Some words, or a form.
Tree = str | list["Tree"]


def flat(tree: Tree) -> str:
    return tree if isinstance(tree, str) else f"({' '.join(map(flat, tree))})"


def layout(tree: Tree, indent: int = 0) -> str:
    """As `fmt` would lay the tree out, starting at a column."""
    return arrange(flat(tree), indent)


def _typed(pairs: Iterable[tuple[str, str]]) -> list[Tree]:
    return [f"{' '.join(name for name, _ in group)} - {type}" for type, group in groupby(pairs, lambda pair: pair[1])]


def parameters_tree(parameters: Sequence[Parameter]) -> list[Tree]:
    return _typed((parameter.name, str(parameter.type)) for parameter in parameters)


def tree_of(node: Expr | Effect) -> Tree:
    match node:
        case Const():
            return value_text(node.value)
        case Var():
            return node.name
        case Read() | Call() | Op() | Apply():
            return ["uniform" if node.name == "uniform-whole" else node.name, *map(tree_of, node.args)]
        case Quantified():
            return [node.name, parameters_tree(node.parameters), tree_of(node.body)]
        case Update("add"):
            return tree_of(node.place)
        case Update("delete"):
            return ["not", tree_of(node.place)]
        case Update():
            return [node.name, tree_of(node.place), tree_of(node.value)]
        case Together():
            return ["and", *map(tree_of, node.effects)]
        case When():
            return ["when", tree_of(node.condition), tree_of(node.effect)]
        case ForEach():
            return ["forall", parameters_tree(node.parameters), tree_of(node.effect)]
        case Probabilistic():
            return ["probabilistic", *(tree_of(part) for branch in node.branches for part in branch)]
        case Choose():
            return ["choose", parameters_tree(node.parameters), tree_of(node.condition), tree_of(node.effect)]


def node_text(node: Expr | Effect) -> str:
    """An expression or an effect, on one line."""
    return flat(tree_of(node))


def _section(keyword: str, items: Sequence[Tree]) -> list[Tree]:
    return [[keyword, *items]] if items else []


def _objects(objects: Mapping[str, tuple[str, ...]]) -> list[Tree]:
    return _typed((name, type) for name, types in objects.items() for type in types)


def _header(signature: Signature) -> Tree:
    return [signature.name, *parameters_tree(signature.parameters)]


def _derived(derived: Derived) -> Tree:
    typed: list[Tree] = [] if derived.type == BOOL else [f"- {derived.type}"]
    return [":derived", _header(derived), *typed, tree_of(derived.body)]


def _piece(piece: Piece) -> list[Tree]:
    return [piece.name, *([attribute, tree_of(value)] for attribute, value in piece.values)]


def _settings(settings: Settings) -> list[Tree]:
    sections = _section(":legend", [[f'"{key}"', *_piece(piece)] for key, piece in settings.legend.items()])
    for keyword, node in ((":start", settings.start), (":goal", settings.goal), (":terminal", settings.terminal)):
        sections += _section(keyword, [] if node is None else [tree_of(node)])
    for keyword, number in ((":goal-reward", settings.goal_reward), (":discount", settings.discount)):
        sections += _section(keyword, [] if number is None else [value_text(number)])
    if settings.metric:
        sections.append([":metric", "minimize" if settings.metric == TOTAL_COST else "maximize", [settings.metric]])
    return sections


def domain_text(domain: Domain) -> str:
    plain = {name: parents or ("object",) for name, parents in domain.parents.items() if name not in domain.classes}
    del plain["object"]
    classes: list[Tree] = [
        [name, *(f"- {parent}" for parent in domain.parents[name][:1])]
        + [[group] for group in _typed((each.name, str(each.type)) for each in attributes.values())]
        for name, attributes in domain.classes.items()
    ]
    symbols = domain.symbols.values()
    sections = [
        *_section(":types", _objects(plain)),
        *_section(":classes", classes),
        *_section(":constants", _objects(domain.constants)),
        *_section(":predicates", [_header(each) for each in symbols if each.type == BOOL]),
        *_section(":functions", [f"{flat(_header(each))} - {each.type}" for each in symbols if each.type != BOOL]),
        *map(_derived, domain.derived.values()),
    ]
    for effect in domain.effects.values():
        sections.append([":effect", [effect.name, *parameters_tree(effect.parameters)], tree_of(effect.body)])
    for action in domain.actions.values():
        parts: list[Tree] = [":parameters", parameters_tree(action.parameters)]
        if action.precondition != TRUE:
            parts += [":precondition", tree_of(action.precondition)]
        sections.append([":action", action.name, *parts, ":effect", tree_of(action.effect)])
    return layout(["define", ["domain", domain.name], *sections, *_settings(domain.settings)]) + "\n"


def problem_text(problem: Problem) -> str:
    init: list[Tree] = [
        place_text(place) if value is True else ["=", place_text(place), value_text(value)]
        for place, value in problem.init.items()
    ]
    init += [["=", place_text(place), tree_of(value)] for place, value in problem.drawn.items()]
    sections: list[Tree] = [
        [":domain", problem.domain.name],
        *_section(":parameters", [[name, value_text(value)] for name, value in problem.parameters.items()]),
        *_section(":objects", _objects(problem.objects)),
        *_section(":map", [f'"{row}"' for row in problem.rows]),
        *_section(":init", init),
    ]
    for scatter in problem.scatters:
        cells: list[Tree] = [] if scatter.characters is None else [f'"{scatter.characters}"']
        sections.append([":scatter", str(scatter.count), _piece(scatter.piece), *cells])
    return layout(["define", ["problem", problem.name], *sections, *_settings(problem.settings)]) + "\n"


def options_text(options: OptionsText) -> str:
    sections: list[Tree] = [[":domain", options.domain_name], *map(_derived, options.derived.values())]
    for name, rules in options.options.items():
        trees: list[Tree] = [
            [
                ":rule",
                parameters_tree(rule.parameters),
                tree_of(rule.condition),
                [rule.action, *map(tree_of, rule.args)],
            ]
            for rule in rules
        ]
        sections.append([":option", name, *trees])
    return layout(["define", ["options", options.name], *sections]) + "\n"
