"""Which values of one release had an effect on the old chart, and have none on the new.

A render can take a second, so not every value is tried. An ignored value does harm only where the
two charts' output differs. So whole groups are taken out of the old chart's values, and a group is
looked into only if its effect lies there.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from vendor_crds.controllers.helm_release.ignored import edits
from vendor_crds.controllers.helm_release.ignored.facts import Facts
from vendor_crds.controllers.helm_release.ignored.quoting import Quotes
from vendor_crds.controllers.helm_release.ignored.trials import Trials
from vendor_crds.kube.values import FieldPath, Json, as_text, merged, value_at
from vendor_crds.parallel import parallel_map

Group = Sequence[FieldPath]

# Up to this size, trying the group first would save nothing.
_SMALL_GROUP = 3
_OFF = re.compile(r"(?i)false|no|none|never|off|disabled?")
_NEGATING_KEY = re.compile(r"(?i)disable|skip|exclude|omit")
_ENABLING_KEY = re.compile(r"(?i)enable|create|install|deploy")


class Search:
    def __init__(self, old: Trials, new: Trials, threads: int) -> None:
        self._old, self._new = old, new
        self._threads = threads

    def ignored(self, paths: Group) -> Iterator[FieldPath]:
        edited = [path for path in paths if self._is_ignored_edit(path)]
        yield from edited
        if self._old.raw == self._new.raw:
            return
        suspects: set[FieldPath] = set()
        if self._lost:
            suspects.update(self._narrowed(paths, self._brought_what_is_lost))
        if self._grown:
            for group in self._able_to_hold_back([path for path in paths if path not in suspects]):
                suspects.update(self._narrowed(group, self._held_back_what_is_new))
        ordered = [path for path in paths if path in suspects and path not in edited]
        # In batches, so that what was found is not lost if the trials run out.
        for start in range(0, len(ordered), self._threads):
            batch = ordered[start : start + self._threads]
            answers = parallel_map(self._is_ignored, batch, self._threads)
            yield from (path for path, answer in zip(batch, answers, strict=True) if answer)

    @cached_property
    def _lost(self) -> Facts:
        return self._old.output - self._new.output

    @cached_property
    def _grown(self) -> set[tuple[str, str]]:
        """The objects that have gained a field. One that is new has no name, as in a trial."""
        known = {fact[:2] for fact in self._old.output}
        gained = self._new.output - self._old.output
        return {fact[:2] if fact[:2] in known else (fact.kind, "") for fact in gained}

    @cached_property
    def _quotes(self) -> Quotes:
        return Quotes(self._old.output, self._new.output)

    def _may_be_ignored(self, path: FieldPath) -> bool:
        return not self._quotes.still_print(path, value_at(self._old.values, path))

    def _brought_what_is_lost(self, without: Facts) -> bool:
        return any(fact in self._lost for fact in self._old.output - without)

    def _held_back_what_is_new(self, without: Facts) -> bool:
        before, after = (Counter(fact[:3] for fact in one) for one in (self._old.output, without))
        return any(
            fact[:2] in self._grown
            for fact in without - self._old.output
            # A field that merely goes back to its default was not held back.
            if not before[fact[:3]] == after[fact[:3]] == 1
        )

    def _able_to_hold_back(self, paths: Group) -> tuple[Group, Group]:
        """The values that switch something off, and the others that steer a template.

        They are tried with every feature still on, since a switch inside one shows only then.
        """
        quoted = {fact.text for fact in self._old.output}
        off, steering = [], []
        for path in paths:
            key, value = str(path[-1]), value_at(self._old.values, path)
            if not value or _OFF.fullmatch(as_text(value)) or _NEGATING_KEY.search(key):
                off.append(path)
            elif not (_ENABLING_KEY.match(key) if value is True else _is_quoted(value, quoted)):
                steering.append(path)
        return off, steering

    def _narrowed(self, paths: Group, is_suspect: Callable[[Facts], bool]) -> Iterator[FieldPath]:
        def may_hold_one(group: Group) -> bool:
            without = self._old.output_with(edits.without_all(self._old.values, group))
            return without is None or is_suspect(without)

        groups = [paths]
        while groups:
            # The values that still arrive go out with their branch, but are never tried alone.
            open_ones = [list(filter(self._may_be_ignored, group)) for group in groups]
            yield from (path for few in open_ones if len(few) <= _SMALL_GROUP for path in few)
            sized = zip(groups, open_ones, strict=True)
            groups = [group for group, own in sized if len(own) > _SMALL_GROUP]
            answers = parallel_map(may_hold_one, groups, self._threads)
            suspects = (group for group, answer in zip(groups, answers, strict=True) if answer)
            groups = [half for group in suspects for half in _halves(group)]

    def _is_ignored(self, path: FieldPath) -> bool:
        old, new = self._old, self._new
        if new.reads(new.values, path) or not self._is_missed(path):
            return False
        # Taking out a value that equals the new default changes nothing either.
        value, default = value_at(new.values, path), old.default_at(path)
        others = [edits.altered(value), *([default] if default not in (None, value) else [])]
        reads = partial(new.reads, path=path, others=others)
        if reads(new.values):
            return False
        if old.values == new.values:
            return True
        # The change's own edits, and not its chart, may have switched the feature off.
        edited = merged(old.values, new.values)
        return not reads(old.values) and old.reads(edited, path) is not False

    def _is_ignored_edit(self, path: FieldPath) -> bool:
        """The change edits a value as well, and only the old chart would have heeded that."""
        old, new = self._old, self._new
        before, after = value_at(old.values, path), value_at(new.values, path)
        if before == after or new.reads(new.values, path, [before]) is not False:
            return False
        return bool(old.reads(new.values, path, [before]))

    def _is_missed(self, path: FieldPath) -> bool:
        """Whether it had an effect that neither the new chart's defaults nor another key has."""
        without = self._old.output_with(edits.without(self._old.values, path))
        if without is None:
            return bool(self._lost)  # The old chart demanded it.
        if not (brought := self._old.output - without):
            return self._held_back_what_is_new(without)
        # A switch that turns an object on answers for its being there, and not for its fields.
        still_on = set()
        if value_at(self._old.values, path) is True:
            still_on = {fact[:2] for fact in self._new.output} - {fact[:2] for fact in without}
        return any(fact in self._lost and fact[:2] not in still_on for fact in brought)


def _is_quoted(value: Json, texts: set[str]) -> bool:
    return all(as_text(one) in texts for one in (value if isinstance(value, list) else [value]))


def _halves(group: Group) -> tuple[Group, Group]:
    """Cut between whole branches, since a chart may refuse half of one."""

    def cost(cut: int) -> tuple[int, int]:
        steps = zip(group[cut - 1], group[cut], strict=False)
        shared = next(depth for depth, (left, right) in enumerate(steps) if left != right)
        return shared, abs(len(group) - 2 * cut)

    cut = min(range(1, len(group)), key=cost)
    return group[:cut], group[cut:]
