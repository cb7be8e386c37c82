"""Building a ResourceSet, as Flux Operator does. Inputs that only the cluster knows are a gap."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from vendor_crds.artifacts.parsing import placed
from vendor_crds.controllers import templates
from vendor_crds.controllers.applying import is_final_for, kind_of_run, with_common_metadata
from vendor_crds.controllers.fields import significant
from vendor_crds.controllers.possible_reads import possible_reads
from vendor_crds.controllers.recorder import Output
from vendor_crds.controllers.resource_set import go_templates
from vendor_crds.controllers.resource_set.inputs import Inputs, inputs_of
from vendor_crds.controllers.scope import Scope
from vendor_crds.findings import Failure, some
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import Key, Origin, unwrap
from vendor_crds.kube.values import JsonObject, leaves, list_at, map_at, text_at
from vendor_crds.model import secrets, unknowns
from vendor_crds.model.flux import COPY_FROM
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.resources import OWNER_KINDS, Resource
from vendor_crds.programs.program import HELM


class _Template(NamedTuple):
    """An item of `resources`, or a `resourcesTemplate`."""

    text: str
    origin: Origin
    is_item: bool


def reconcile(scope: Scope) -> Output:
    definition, owner = scope.definition, scope.owner
    own = list(_templates(definition))
    if any("<<" in template.text for template in own):
        scope.programs.add(HELM)
    inputs = None
    try:
        inputs = inputs_of(scope)
        resources = _with_derived_secrets(_members(own, inputs, scope), own, inputs, scope)
    except Failure as failure:
        is_certain = inputs is None or not unknowns.is_marked(
            repr(inputs.sets).replace(unknowns.marker("id"), "")
        )
        kind = kind_of_run(failure, owner) if is_certain else "unavailable"
        if inputs and secrets.holds(inputs.sets, inputs.secrets):
            failure = Failure.of(
                failure.finding._replace(
                    cause="its templates fail, and an input comes from a Secret"
                )
            )
        return Output(
            owner, gaps=[Gap.of(owner, failure, kind, definition.origin, possible_reads(scope))]
        )
    return Output(
        owner, [_with_copied_data(one, scope) for one in resources], list(_gaps(own, inputs, scope))
    )


def _templates(definition: Resource) -> Iterator[_Template]:
    spec = map_at(definition.body, "spec")
    steps = ((step, ("steps", index)) for index, step in enumerate(list_at(spec, "steps")))
    for holder, at in ((spec, ()), *steps):
        origin = definition.origin.at("spec", *at)
        for index, item in enumerate(list_at(holder, "resources")):
            yield _Template(yamlio.dump(item).decode(), origin.at("resources", index), True)
        if text := text_at(holder, "resourcesTemplate"):
            yield _Template(text, origin.at("resourcesTemplate"), False)


def _members(own: Sequence[_Template], inputs: Inputs, scope: Scope) -> list[Resource]:
    """With `inputsFrom` and no inputs there are none, so all that it had is pruned."""
    sets = inputs.sets or [{}] * (not scope.owner.spec.get("inputsFrom"))
    rendered = go_templates.render([one.text for one in own], sets, scope.tools.helm)
    members: dict[Key, Resource] = {}
    for template, texts in zip(own, rendered, strict=True):
        if inputs.hidden and "<<" not in template.text:
            texts = [template.text]
        # Flux Operator overlooks the mark on an item that it renders without inputs.
        may_be_disabled = bool(inputs.sets or inputs.hidden) or not template.is_item
        for member in (
            one for text in dict.fromkeys(texts) for one in _objects(text, template, inputs, scope)
        ):
            if not (member.is_disabled_for_operator and may_be_disabled):
                members.setdefault(member.key, member)
    return list(members.values())


def _objects(text: str, template: _Template, inputs: Inputs, scope: Scope) -> Iterator[Resource]:
    owner, lacks = scope.owner, scope.definition.lacks
    try:
        values = [
            scope.tools.parser.value(one, as_helm=True) for one in yamlio.split(text.encode())
        ]
    except Failure as failure:
        cause = f"a template makes text that is {failure.finding.cause}"
        raise placed(
            Failure(failure.finding.rule, cause, "Look for an input that needs `quote`."),
            template.origin,
        ) from None
    for body in (body for value in values for body, _ in unwrap(value)):
        if text_at(body, "apiVersion") and text_at(body, "kind"):
            is_final = is_final_for(owner) and not lacks
            unknown_paths = unknowns.find(body, text.encode(), is_final=is_final)
            body = with_common_metadata(body, owner.spec)
            yield Resource(
                body, template.origin, owner, unknown_paths, lacks, secrets=inputs.secrets
            )
        elif template.is_item:
            cause = "an item of `resources` has no `apiVersion` or no `kind`"
            raise placed(Failure("build-failed", cause, "Check their spelling."), template.origin)


def _with_derived_secrets(
    members: list[Resource], own: Sequence[_Template], inputs: Inputs, scope: Scope
) -> list[Resource]:
    """A template may cut or encode a secret input. What differs under a mask is secret too."""
    if not secrets.holds(inputs.sets, inputs.secrets):
        return members
    masked = inputs._replace(sets=secrets.hidden(inputs.sets, inputs.secrets, secrets.MASK))
    try:
        harmless = secrets.texts_around_masks([one.body for one in _members(own, masked, scope)])
    except Failure:
        harmless = set()
    return [
        replace(one, secrets=one.secrets | secrets.derived(one.body, harmless, one.secrets))
        for one in members
    ]


def _with_copied_data(member: Resource, scope: Scope) -> Resource:
    namespace, _, name = text_at(member.annotations, COPY_FROM).rpartition("/")
    source = scope.find(scope.definition, member.kind, name, namespace) if name else None
    if source is None:
        return member
    fields = ("data", "binaryData", "stringData")
    data: JsonObject = {"type": source.body["type"]} if "type" in source.body else {}
    data |= {key: value for key, value in member.body.items() if key not in fields}
    data |= {field: source.body[field] for field in fields if field in source.body}
    copied = (unknown for unknown in source.unknown_paths if unknown.path[0] in fields)
    return replace(
        member,
        body=data,
        unknown_paths=(*member.unknown_paths, *copied),
        secrets=member.secrets | source.secrets,
    )


def _gaps(own: Sequence[_Template], inputs: Inputs, scope: Scope) -> Iterator[Gap]:
    definition, owner = scope.definition, scope.owner
    marked = {
        path[-1]
        for one in inputs.sets
        for path, value in leaves(one)
        if unknowns.is_marked(repr(value))
    }
    steering = go_templates.steered_by([one.text for one in own], sorted(marked))
    if inputs.hidden:
        reason = f"only the cluster knows the inputs from {some(inputs.hidden)}"
    elif inputs.selects_nothing:
        reason = "a selector in its `inputsFrom` matches no provider in git, but may on the cluster"
    elif steering:
        named = some(f"`{key}`" for key in steering)
        reason = f"its templates depend on {named}, whose value only the cluster knows"
    else:
        return
    outlines = templates.templates_of(owner.spec)
    kinds = frozenset(outline.key[:2] for outline in outlines or ())
    if outlines != [] or not inputs.hidden:
        yield Gap(
            owner,
            reason,
            "unavailable" if inputs.hidden else "partial",
            "Review yourself what its templates make of that.",
            definition.origin,
            possible_reads(scope)
            | (_without_plain_objects(definition) if inputs.hidden else Reads()),
            # An owner among its objects may apply any others.
            kinds if outlines and inputs.hidden and kinds.isdisjoint(OWNER_KINDS) else None,
            part="inputs",
        )


def _without_plain_objects(definition: Resource) -> Reads:
    """Its plain objects are built, so an edit to one of them leaves the gap as it was."""
    spec = significant(definition)["spec"]
    templated = list(filter(templates.is_templated, list_at(spec, "resources")))
    return Reads(objects={definition.label: spec | {"resources": templated}})
