"""A Flux Kustomization's `postBuild`: where its variables come from, and what they do."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from vendor_crds import limits
from vendor_crds.artifacts.parsing import Parser
from vendor_crds.controllers.kustomization import envsubst
from vendor_crds.controllers.scope import Scope
from vendor_crds.findings import Failure
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import Json, JsonObject, list_at, map_at, text_at
from vendor_crds.kube.yamlio import Document, YamlError
from vendor_crds.model import secrets, unknowns
from vendor_crds.model.flux import Behaviour
from vendor_crds.model.resources import Resource
from vendor_crds.model.secrets import Encrypted
from vendor_crds.programs.sandbox import exceeded

SWITCH = "kustomize.toolkit.fluxcd.io/substitute"

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass
class Variables:
    values: dict[str, str | Encrypted] = field(default_factory=dict)
    from_secrets: set[str] = field(default_factory=set)
    # A Secret or ConfigMap that is not in git may hold any other variable.
    has_unreadable_source: bool = False
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    # The size of all the text that substitution has made in this build.
    output_size: int = 0
    # It is asked only if a variable is unset, since the build then depends on the answer.
    behaviour: Callable[[], Behaviour] = Behaviour

    def look_up(self, name: str) -> str | envsubst.Unknown | None:
        value = self.values.get(name)
        if isinstance(value, str):
            return value
        if value is None and not (self.has_unreadable_source and _NAME.fullmatch(name)):
            return None
        if name in self.stand_ins:
            return self.stand_ins[name]
        marker = unknowns.marker(name, value.ciphertext if value else "")
        return envsubst.Unknown(marker, may_be_unset=value is None)

    def secret_value(self, name: str) -> str:
        """Empty unless the variable comes from a Secret that git shows."""
        value = self.values.get(name)
        return value if name in self.from_secrets and isinstance(value, str) else ""


def variables_of(definition: Resource, scope: Scope) -> Variables | None:
    """None when the Kustomization substitutes nothing."""
    post_build = map_at(definition.body, "spec", "postBuild")
    variables = Variables(stand_ins=scope.settings.substitute, behaviour=scope.behaviour)
    for reference in list_at(post_build, "substituteFrom"):
        kind, name = text_at(reference, "kind"), text_at(reference, "name")
        source = scope.find(definition, kind, name)
        if source is None:
            variables.has_unreadable_source = True
            continue
        data = secrets.data_of(source)
        variables.values |= data
        variables.from_secrets -= data.keys()
        variables.from_secrets.update(
            name
            for name, value in data.items()
            if secrets.is_secret(source) or secrets.holds(value, source.secrets)
        )
    for name, value in map_at(post_build, "substitute").items():
        variables.values[name] = value if isinstance(value, str) else json.dumps(value)
        variables.from_secrets.discard(name)
        if secrets.holds(value, definition.secrets):
            variables.from_secrets.add(name)
    variables.values = {
        name: value.replace("\n", "") if isinstance(value, str) else value
        for name, value in variables.values.items()
    }
    is_forced = post_build.get("substituteStrategy") == "Always"
    return variables if variables.values or variables.has_unreadable_source or is_forced else None


def invalid_name(variables: Variables) -> Failure | None:
    for name in variables.values:
        if not _NAME.fullmatch(name):
            cause = f"`{name}` is no name of a variable, so substitution fails"
            return Failure("build-failed", cause, "Use only letters, digits and underscores.")
    return None


def is_exempt(resource: KubeObject) -> bool:
    labels = map_at(resource.body, "metadata", "labels")
    return "disabled" in (labels.get(SWITCH), resource.annotations.get(SWITCH))


def substituted(resource: Resource, text: bytes, variables: Variables, parser: Parser) -> Resource:
    """Flux edits an object's YAML text, and then reads it again."""
    template = text.decode()
    expansion = envsubst.expand(template, variables.look_up)
    variables.output_size += len(expansion.text)
    if variables.output_size > limits.BUILD_OUTPUT_BYTES:
        raise exceeded(f"{limits.BUILD_OUTPUT_BYTES // limits.MIB} MiB of output")
    marked = expansion.marked
    is_strict = expansion.unset and variables.behaviour().refuses_unset_variables
    if is_strict:
        # An older controller leaves these empty and a newer one fails, so no value is certain.
        marks = {name: envsubst.Unknown(unknowns.marker(name), True) for name in expansion.unset}
        marked = envsubst.expand(
            template, lambda name: marks.get(name) or variables.look_up(name)
        ).marked
    used = set(filter(None, map(variables.secret_value, expansion.used)))
    may_quote = not used and not secrets.is_secret(resource)
    body = _read(expansion.text, parser, may_quote)
    marked_body = body if marked == expansion.text else _read(marked, parser, may_quote)
    if used:
        used |= secrets.derived(body, _harmless(template, variables, parser, resource), used)
    return replace(
        resource,
        body=body,
        unknown_paths=unknowns.find(marked_body, marked.encode()),
        is_substituted="${" in template or _differs(resource.body, body),
        unset_variables=expansion.unset if is_strict else frozenset(),
        secrets=resource.secrets.union(used),
    )


def _differs(old: Json, new: Json) -> bool:
    """A `$$` becomes `$`. In a description, where each Pod's schema has one, that does no harm."""
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        keys = (key for key in old if key != "description" or not isinstance(old[key], str))
        return any(_differs(old[key], new[key]) for key in keys)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return any(map(_differs, old, new))
    return bool(old != new)


def _harmless(template: str, variables: Variables, parser: Parser, written: Resource) -> set[str]:
    """The object's texts with a mask for each expression that uses a Secret."""

    def look_up(name: str) -> str | envsubst.Unknown | None:
        return (
            envsubst.Unknown(secrets.MASK)
            if variables.secret_value(name)
            else variables.look_up(name)
        )

    try:
        masked = _read(envsubst.expand(template, look_up).text, parser, may_quote=False)
    except Failure:
        masked = written.body
    return secrets.texts_around_masks(masked)


def _read(text: str, parser: Parser, may_quote: bool) -> JsonObject:
    try:
        return map_at(parser.value(Document(text.encode()), as_helm=True))
    except YamlError as error:
        cause = f"after substitution it is {error.finding.cause if may_quote else 'not valid YAML'}"
        remedy = "Look for a variable whose value holds `: `, ` #` or a quote."
        raise Failure("build-failed", cause, remedy) from None
