"""Which of a change's fields are covered, by what, and which are not."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal, Self

from labproof.formats.plaintext import first_few
from labproof.gates import MAX_FIELDS, Coverage
from labproof.messages import Message

_MAX_NAMED = 5


class Cover(Message):
    """One task's claim to test a device."""

    task: str
    title: str
    by: Literal["check", "probe", "step", "when"]
    """A generated check, a twin's probes, a plan's step on the device, or only its `when`."""
    fields: tuple[str, ...] | None = None
    """None stands for all: what a plan tests is for its author to say."""
    lab_name: str | None = None
    """For a step, the device's name in the lab."""
    on_twin: bool = False
    """It then holds only for the fields that the twin built."""


class Need(Message):
    """What one device needs covered, and the tasks that are to do it."""

    device: str
    action: str
    fields: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    """Those of `fields` that the other end of a link or tunnel can cover as well."""
    untested: bool = False
    no_check: str = ""
    """Why no check was generated, and why no probe tests it."""
    covers: tuple[Cover, ...] = ()

    def without_on_twin(self, unbuilt: Collection[str]) -> Self:
        """No test on the twin covers a field that it did not build."""
        if not unbuilt:
            return self
        built = [path for path in self.fields if path not in unbuilt]
        covers = [
            c.model_copy(update={"fields": tuple(sorted(_among(built, c)))}) if c.on_twin else c
            for c in self.covers
        ]
        read = {path for c in covers if c.by == "check" for path in c.fields or ()}
        left = [path for path in self.fields if path in unbuilt and path not in read]
        why = f"the twin does not build {first_few(left, _MAX_NAMED)}"
        why += f", and {self.no_check}" if self.no_check else ""
        kept = tuple(cover for cover in covers if cover.fields or not cover.on_twin)
        return self.model_copy(update={"covers": kept, "no_check": why})


Objection = Callable[[Cover], str | None]
"""Says why a cover does not count, if it does not."""


def assess(
    needs: Sequence[Need], objection: Objection = lambda cover: None
) -> tuple[Coverage, ...]:
    counted = [[cover for cover in need.covers if not objection(cover)] for need in needs]
    from_any_end: dict[str, list[Cover]] = {}
    for need, covers in zip(needs, counted, strict=True):
        for cover in covers:
            for path in _among(need.shared, cover):
                from_any_end.setdefault(path, []).append(cover)
    # A link that comes or goes with an untested device is part of that device's change.
    excused = {
        path
        for need in needs
        if need.untested and need.action in ("create", "delete")
        for path in need.shared
        if path.startswith("link[")
    }
    return tuple(
        _coverage(need, covers, from_any_end, excused, objection)
        for need, covers in zip(needs, counted, strict=True)
    )


def _among(paths: Iterable[str], cover: Cover) -> set[str]:
    return set(paths) if cover.fields is None else set(paths).intersection(cover.fields)


def _coverage(
    need: Need,
    covers: list[Cover],
    from_any_end: dict[str, list[Cover]],
    excused: set[str],
    objection: Objection,
) -> Coverage:
    entry = {"device": need.device, "action": need.action}
    fields = [path for path in need.fields if path not in excused]
    by_field = {path: list(from_any_end.get(path, ())) for path in fields}
    for cover in covers:
        for path in _among(fields, cover):
            by_field[path].append(cover)
    uncovered = [path for path in fields if not by_field[path]]
    used = [*covers, *(cover for path in need.shared for cover in by_field.get(path, ()))]
    if need.untested and (uncovered or not used) and (fields or need.action != "affected"):
        return Coverage(**entry, status="untested")
    if uncovered:
        detail = _why_uncovered(need, uncovered, objection)
        return Coverage(**entry, status="uncovered", detail=detail, fields=uncovered[:MAX_FIELDS])
    if not used:
        detail = "" if need.action == "affected" else "nothing that needs cover has changed"
        return Coverage(**entry, status="affected", detail=detail)
    tested = {cover.task for cover in used if cover.by != "when"}
    titles = (c.title if c.task in tested else f"only the when of {c.title}" for c in used)
    on_trust = [path for path in fields if all(cover.by == "when" for cover in by_field[path])]
    return Coverage(
        **entry,
        status="covered",
        detail=first_few(list(dict.fromkeys(titles)), _MAX_NAMED),
        fields=on_trust[:MAX_FIELDS],
        when_only=bool(on_trust),
    )


def _why_uncovered(need: Need, uncovered: Sequence[str], objection: Objection) -> str:
    would_have = (cover for cover in need.covers if _among(uncovered, cover))
    if why := next(filter(None, map(objection, would_have)), None):
        return why
    return need.no_check or f"its check does not read {first_few(uncovered, _MAX_NAMED)}"
