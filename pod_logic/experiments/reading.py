"""Reads a study, and checks all that can be checked before any trial runs."""

import hashlib
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from glob import escape, glob
from pathlib import Path
from typing import Any

from pod_logic.api.transferring import split_settings
from pod_logic.discovery import methods as registry
from pod_logic.discovery.options import Options, is_saved, load_saved
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.errors import PodLogicError, suggest
from pod_logic.experiments.keys import MAX_SWEEP, Keys, qualified, shown
from pod_logic.experiments.study import Experiment, Family, Saved, Study, Variant, digest, slug
from pod_logic.files import PathLike, read_text
from pod_logic.language.documents import bundled_names, locate
from pod_logic.language.source import Source
from pod_logic.learning.settings import LearnerSettings
from pod_logic.model.loading import Loader, split_reference
from pod_logic.policies.policy import Policy
from pod_logic.policies.rules import RuleOption

BUNDLED = Path(__file__).with_name("studies")
MAX_TRIALS, MAX_SOURCES = 100_000, 10_000

_LEARNER = [field.name for field in fields(LearnerSettings)]
_DISCOVERY = [field.name for field in fields(DiscoverySettings) if field.name != "seed"]
_SETTINGS = [*_LEARNER, *_DISCOVERY, "learn_sources"]
_SHARED = ["sources", "target", "methods", "trials", "seed", "source_count", "same_sources", "domain", "discount"]
STUDY_KEYS = ["title", "description", "experiment", *_SHARED, *_SETTINGS]
EXPERIMENT_KEYS = ["name", *_SHARED, *_SETTINGS]
METHOD_KEYS = ["method", "label", *_SETTINGS]


def bundled_studies() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def read_study(study: PathLike | Mapping[str, Any], loader: Loader, overrides: Mapping[str, Any]) -> Study:
    """Read a file, a bundled study, or the same keys as a mapping. `overrides` replace keys in every experiment."""
    if isinstance(study, Mapping):
        return _Reader(Source("", "the study"), Path(), "study", loader, overrides).study(study)
    path = _locate_study(study)
    source = Source(read_text(path), str(path))
    try:
        table = tomllib.loads(source.text)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise PodLogicError(f"{path}: error: this is not valid TOML: {cause}") from None
    return _Reader(source, path.parent, path.stem, loader, overrides).study(table)


def _locate_study(name: PathLike) -> Path:
    # A bundled study's results often go in a folder of its name.
    if os.path.exists(name) and not os.path.isdir(name):
        return Path(name)
    if str(name) in bundled_studies():
        return BUNDLED / f"{name}.toml"
    hint = suggest(str(name), bundled_studies()) or f"the bundled ones are {', '.join(bundled_studies())}"
    raise PodLogicError(f"no such file or bundled study: {name}; {hint}")


class _Reader:
    def __init__(self, source: Source, folder: Path, name: str, loader: Loader, overrides: Mapping[str, Any]) -> None:
        self._source = source
        self._folder = folder
        self._name = name
        self._loader = loader
        self._overrides = {key: value for key, value in overrides.items() if value is not None}

    def study(self, table: Mapping[str, Any]) -> Study:
        top = Keys(self._source).inner(table, STUDY_KEYS)
        title = top.name("title", self._name)
        entries = top.listed("experiment")
        if not all(isinstance(entry, Mapping) for entry in entries):
            raise top.error("experiment", "each experiment must be a table, headed [[experiment]]")
        experiments: dict[str, Experiment] = {}
        for number, entry in enumerate(entries or [{}], 1):
            whole = top.inner(entry, EXPERIMENT_KEYS).inner(self._overrides, EXPERIMENT_KEYS)
            for keys, swept in whole.sweep(["target", "source_count"]):
                name = qualified(keys.name("name", f"experiment {number}" if entries[1:] else title), swept)
                if slug(name) in experiments:
                    raise keys.error("name", f"two experiments would both be saved as '{slug(name)}'; rename one")
                if len(experiments) == MAX_SWEEP:
                    raise keys.error("experiment", f"a study is limited to {MAX_SWEEP:,} experiments")
                experiments[slug(name)] = self._experiment(name, keys)
        return Study(title, top.get("description", str, ""), self._source.text, tuple(experiments.values()))

    def _experiment(self, name: str, keys: Keys) -> Experiment:
        loader = self._loader
        if "domain" in keys.values and loader.domain is None:
            with keys.blame("domain"):
                loader = replace(loader, domain=self._path(keys.name("domain")))
        if "discount" in keys.values and loader.discount is None:
            loader = replace(loader, discount=keys.values["discount"])
        variants = self._variants(keys)
        targets = self._problems(keys, "target", loader)
        if len(targets) > 1 or not isinstance(targets[0], Family):
            raise keys.error("target", "a target must be one problem or one family; to sweep several, list them")
        sources = [
            each
            for reference in keys.listed("sources")
            for each in self._problems(keys.inner({"sources": reference}, _SHARED), "sources", loader)
        ]
        for each in variants:
            if not sources and not each.saved and each.method not in registry.WITHOUT_SOURCES:
                raise keys.error("methods", f"{each.method} needs sources, and '{name}' has none", each.method)
        return Experiment(
            name=name,
            sources=tuple(sources),
            source_count=keys.whole("source_count", 20, 1, MAX_SOURCES),
            same_sources=keys.get("same_sources", bool, False),
            target=targets[0],
            variants=variants,
            trials=keys.whole("trials", 20, 1, MAX_TRIALS),
            seed=keys.whole("seed", 0, -(2**63), 2**63 - 1),
            limits=loader.limits,
            references={"sources": keys.listed("sources"), "target": keys.values["target"]},
        )

    def _path(self, name: PathLike) -> Path:
        """A file beside the study, or else a bundled one."""
        beside = self._folder / name
        if os.path.exists(beside):
            return locate(beside)
        if str(name).removesuffix(".oomdp") in bundled_names():
            return locate(name)
        near = [os.path.relpath(each, self._folder) for each in glob(f"{escape(str(beside.parent))}/*")]
        hint = suggest(str(name), [*bundled_names(), *near]) or "a path starts from the study's folder"
        raise PodLogicError(f"no such file or bundled problem: {name}; {hint}")

    def _problems(self, keys: Keys, key: str, loader: Loader) -> list[Family | Saved]:
        reference = keys.name(key)
        with keys.blame(key):
            file, selections = split_reference(reference)
            path = self._path(file)
            if is_saved(path):
                saved = _saved(path)
                if not isinstance(saved.content, Policy):
                    raise PodLogicError(f"{reference} holds options; list it under methods")
                return [saved]
            if len(selections) > MAX_SOURCES:
                raise PodLogicError(f"{reference} names {len(selections):,} problems; the limit is {MAX_SOURCES:,}")
            members = loader.families(f"{path}{reference.removeprefix(str(file))}")
            return [Family(problem, seed if "seed" in selections[0] else None) for problem, seed in members]

    def _variants(self, experiment: Keys) -> tuple[Variant, ...]:
        variants: dict[str, Variant] = {}
        for entry in experiment.listed("methods"):
            for variant in self._variants_of(entry, experiment):
                if variant.label in variants:
                    raise experiment.error("methods", f"two methods are both called '{variant.label}'; label them")
                if len(variants) == MAX_SWEEP:
                    raise experiment.error("methods", f"an experiment is limited to {MAX_SWEEP:,} methods")
                variants[variant.label] = variant
        if not variants:
            raise experiment.error("methods", 'name some methods, as in methods = ["q-learning", "ptops"]')
        return tuple(variants.values())

    def _variants_of(self, entry: Any, experiment: Keys) -> Iterator[Variant]:
        own = entry if isinstance(entry, Mapping) else {"method": entry}
        whole = experiment.inner(own, METHOD_KEYS)
        place = "method" if own is entry else "methods"
        if not isinstance(own.get("method"), str):
            raise experiment.error("methods", f"expected a name or {{ method = NAME, ... }}, not {shown(entry)}")
        method, saved = whole.name("method"), None
        with whole.blame(place, method):
            if method not in registry.METHODS and set(method) & set("./\\"):
                saved = _saved(self._path(method))
            else:
                registry.method_named(method)
        discovers = not saved and method not in registry.WITHOUT_SOURCES
        names = _SETTINGS if discovers else _LEARNER
        for keys, swept in whole.sweep(names):
            given = {name: keys.values[name] for name in names if name in keys.values}
            named = swept if "label" in own else {name: given[name] for name in own if name in given} | swept
            learn_sources = given.pop("learn_sources", False)
            discovery, learner = _settings(keys, given)
            yield Variant(
                label=qualified(keys.name("label", Path(method).stem if saved else method), named),
                method=method,
                learner=learner,
                discovery=discovery,
                source_learner=_source_learner(keys, learn_sources, learner),
                saved=saved,
                function=None if saved or method in registry._BUILT_IN else registry.METHODS[method],
            )


def _settings(keys: Keys, given: Mapping[str, Any]) -> tuple[DiscoverySettings, LearnerSettings]:
    for name, value in given.items():
        with keys.blame(name):
            if name == "mapping" and not (
                isinstance(value, Mapping) and all(isinstance(v, str) for v in value.values())
            ):
                raise PodLogicError('mapping must be a table such as { source-object = "target-object" }')
            split_settings({name: value}, 0)
    return split_settings(given, 0)


def _source_learner(keys: Keys, value: Any, learner: LearnerSettings) -> LearnerSettings | None:
    if isinstance(value, Mapping):
        return _settings(keys.inner(value, _LEARNER), value)[1]
    if not isinstance(value, bool):
        raise keys.error("learn_sources", "learn_sources must be true, false, or a table of learner settings")
    return learner if value else None


def _saved(path: Path) -> Saved:
    content = load_saved(path)
    if isinstance(content, Options) and (texts := [o.source.text for o in content if isinstance(o, RuleOption)]):
        return Saved(content, digest(texts))
    with open(path, "rb") as file:
        return Saved(content, hashlib.file_digest(file, "sha256").hexdigest())
