"""Matches states against a policy table, as a join, under every mapping of the table's objects."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

import numpy as np

from pod_logic.language.types import Objects, SetOf, value_text
from pod_logic.model.facts import Fact
from pod_logic.model.state import Action
from pod_logic.model.task import Task
from pod_logic.policies import kernels
from pod_logic.policies.columns import Column
from pod_logic.policies.hashing import label_hash
from pod_logic.policies.policy import Policy, objects_of, starts_of


class Frame:
    """The objects on one side of a match. An object maps only to one of the same colour, and `facts` must agree."""

    def __init__(
        self, task: Task, columns: Sequence[Column], colours: Mapping[str, Hashable], facts: Sequence[Fact] = ()
    ) -> None:
        self.task = task
        self.colours = dict(colours)
        groups = defaultdict(list)
        for name, colour in colours.items():
            groups[colour].append(name)
        # Objects are numbered by colour.
        self.numbers = {name: n for n, name in enumerate(name for group in groups.values() for name in group)}
        self.spans = {colour: (self.numbers[group[0]], self.numbers[group[-1]] + 1) for colour, group in groups.items()}
        self._colour_starts = np.array([self.spans[colours[name]][0] for name in self.numbers], dtype=np.int64)

        self._labels = np.array([label_hash(column.label) for column in columns], dtype=np.int64)
        self._owners = np.full(len(columns), -1, dtype=np.int64)
        relations = [
            (label_hash(f"{f.label}={value_text(f.value)}"), -1, 1, f.objects) for f in facts if len(f.objects) > 1
        ]
        for n, column in enumerate(columns):
            if all(name in self.numbers for name in column.objects):
                if len(column.objects) > 1:
                    relations.append((label_hash(column.label), n, 0, column.objects))
                else:
                    self._owners[n] = self.numbers[column.objects[0]] if column.objects else len(self.numbers)
        self.static_links = [objects for _, column, _, objects in relations if column < 0]
        self._relations = np.zeros(
            (len(relations), 4 + max((len(each[3]) for each in relations), default=0)), dtype=np.int64
        )
        incident: list[list[int]] = [[] for _ in self.numbers]
        for n, (label, source, value, objects) in enumerate(relations):
            numbers = [self.numbers[name] for name in objects]
            self._relations[n, : 4 + len(numbers)] = [label, source, value, len(numbers), *numbers]
            for number in set(numbers):
                incident[number].append(n)
        self.degrees = {name: len(incident[n]) for name, n in self.numbers.items()}
        self._first_relation = starts_of(np.array(list(map(len, incident)), dtype=np.int64))
        self._incident = np.array([n for each in incident for n in each], dtype=np.int64)

    def scene(self, cells: np.ndarray, unsorted: Sequence[Hashable] = ()) -> kernels.Scene:
        """Prepare states. The objects of the `unsorted` colours keep their declared order."""
        cells = np.ascontiguousarray(cells, dtype=np.int64)
        records = np.zeros((len(cells), len(self.numbers) + 1), dtype=np.int64)
        order = np.empty((len(cells), len(self.numbers)), dtype=np.int32)
        order[:] = np.arange(len(self.numbers))
        starts = self._colour_starts.copy()
        for colour in unsorted:
            starts[slice(*self.spans[colour])] = np.arange(*self.spans[colour])
        kernels.describe(cells, self._owners, self._labels, starts, records, order)
        return kernels.Scene(cells, records, order, self._first_relation, self._incident, self._relations)

    def action_keys(self, actions: Sequence[Action]) -> np.ndarray:
        """A hash of each action, as the kernel computes it from a mapped row."""
        keys = np.array([_stem(self.task, action) for action in actions], dtype=np.int64)
        terms = [
            (n, position, self.numbers.get(name, -1))
            for n, action in enumerate(actions)
            for position, name in objects_of(self.task, action)
        ]
        if terms:
            kernels.add_object_terms(keys, np.array(terms, dtype=np.int64))
        return keys


def _stem(task: Task, action: Action) -> int:
    pairs = zip(task.domain.actions[action.name].parameters, action.args)
    return label_hash(
        " ".join([action.name, *(value_text(a) for p, a in pairs if not isinstance(p.type, (Objects, SetOf)))])
    )


class Matcher:
    """A policy, indexed for matching against the states of any frame."""

    def __init__(self, policy: Policy, frame: Frame) -> None:
        self.policy = policy
        self.frame = frame
        self.related = {frame.colours[name] for name, degree in frame.degrees.items() if degree}
        self._levels = self._order_levels()
        positions = np.array([frame.numbers[name] for name in self._levels], dtype=np.int64)
        scene = frame.scene(policy.cells, list(self.related))
        prefixes = np.empty((len(policy), len(positions) + 1), dtype=np.int64)
        self._sieve = np.zeros(kernels.SIEVE_SIZE, dtype=bool)
        kernels.hash_prefixes(scene, positions, np.full(len(positions), -1, dtype=np.int64), prefixes, self._sieve)
        distinct = np.count_nonzero(np.diff(np.sort(prefixes, axis=None))) + 1
        self._keys, self._heads = np.zeros(3 * distinct, dtype=np.int64), np.full(3 * distinct, -1, dtype=np.int32)
        self._next_row = np.empty(len(policy), dtype=np.int32)
        kernels.build_index(prefixes, self._keys, self._heads, self._next_row)
        self._actions = self._action_templates(scene.order[:, positions])

    def _order_levels(self) -> list[str]:
        """Rare colours first, then whatever static facts tie to the objects already placed, which prunes early."""
        frame = self.frame
        sizes = Counter(frame.colours.values())
        ties: Counter[str] = Counter()
        left = [
            name for name in frame.numbers if frame.colours[name] in self.related or sizes[frame.colours[name]] == 1
        ]
        loose = [name for name in frame.numbers if name not in left]
        linked = Counter(name for link in frame.static_links for name in link)
        levels = []
        while left:
            levels.append(
                max(left, key=lambda n: (sizes[frame.colours[n]] == 1, ties[n], linked[n], -sizes[frame.colours[n]]))
            )
            left.remove(levels[-1])
            ties.update(name for link in frame.static_links if levels[-1] in link for name in link)
        return levels + loose

    def _action_templates(self, placed: np.ndarray) -> np.ndarray:
        """Each row's action with levels for objects, given the object at each level of each row."""
        policy = self.policy
        used = np.unique(policy.choices)
        width = max((len(policy.action_objects[action]) for action in used), default=0)
        templates = np.zeros((len(policy.actions), 2 + 2 * width), dtype=np.int64)
        for action in used:
            terms = [(position, self.frame.numbers[name]) for position, name in policy.action_objects[action]]
            row = [_stem(policy.task, policy.actions[action]), len(terms), *(part for term in terms for part in term)]
            templates[action, : len(row)] = row
        rows = templates[policy.choices]
        if width:
            rows[:, 3::2] = np.take_along_axis(np.argsort(placed, axis=1), rows[:, 3::2], axis=1)
        return rows

    def into(self, target: Frame, seed: int = 0) -> "Match":
        colours = [self.frame.colours[name] for name in self._levels]
        levels = [
            (*target.spans.get(colour, (0, 0)), -1 if colour in self.related else colours[level + 1 :].count(colour))
            for level, colour in enumerate(colours)
        ]
        tables = self._sieve, self._keys, self._heads, self._next_row, self._actions
        index = kernels.Index(np.array(levels, dtype=np.int64).reshape(-1, 3), *tables)
        return Match(index, len(target.numbers), seed)


class Match:
    """One table against one frame."""

    def __init__(self, index: kernels.Index, objects: int, seed: int) -> None:
        self._index = index
        self._seed = label_hash(str(seed))
        per_level = (np.zeros(len(index.levels) + 1, dtype=np.int64) for _ in range(5))
        self._search = kernels.Search(np.full(objects, -1, dtype=np.int64), *per_level)
        self._found = np.empty((2**14, 2), dtype=np.int64)

    def find(self, scene: kernels.Scene, starts: np.ndarray, pair_keys: np.ndarray) -> np.ndarray:
        """Every (pair, row) where the row matches the pair's state and, once mapped, gives the pair's action.

        State s has the pairs from `starts[s]` to `starts[s + 1]`, whose actions have `pair_keys`.
        """
        parts, state = [self._found[:0]], 0
        while state < len(scene.cells):
            after, count = kernels.match(
                scene, self._index, self._search, starts, pair_keys, self._seed, state, self._found
            )
            if after == state:
                self._found = np.empty((4 * len(self._found), 2), dtype=np.int64)
            parts.append(self._found[:count].copy())
            state = after
        return parts[1] if len(parts) == 2 else np.concatenate(parts)

    def vote(
        self,
        scene: kernels.Scene,
        starts: np.ndarray,
        pair_keys: np.ndarray,
        names: np.ndarray,
        proportional: bool = False,
    ) -> np.ndarray:
        """The probability of each pair when every match has one vote. `names` numbers the pairs' action names."""
        votes = np.bincount(self.find(scene, starts, pair_keys)[:, 0], minlength=len(pair_keys)).astype(np.float32)
        kernels.elect(votes, starts, names, proportional)
        return votes


class Rows:
    """A policy's rows as the states to be matched, each with its one action."""

    def __init__(self, policy: Policy, frame: Frame) -> None:
        self.policy = policy
        self.frame = frame

    @cached_property
    def _prepared(self) -> tuple[kernels.Scene, np.ndarray, np.ndarray]:
        policy = self.policy
        return (
            self.frame.scene(policy.cells),
            np.arange(len(policy) + 1),
            self.frame.action_keys(policy.actions)[policy.choices],
        )

    def reproduced_by(self, matcher: Matcher) -> np.ndarray:
        """Every (row here, row of the matcher's policy) that agree under some mapping."""
        return matcher.into(self.frame).find(*self._prepared)
