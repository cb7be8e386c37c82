"""Running Flux Operator's templates. They are Go's, so Helm's engine runs them as a chart."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Collection, Sequence

from vendor_crds.findings import Failure
from vendor_crds.helm.template import Helm
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, JsonObject, digest
from vendor_crds.rules import Rule

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|`[^`]*+`|/\*(?:[^*]|\*(?!/))*+\*/"""
_ACTION = re.compile(rf"<<((?:{_QUOTED}|[^>\"`<]|>(?!>))*+)>>")
# A function, a variable or the dot, with the fields that follow it.
_WORD = re.compile(
    rf"{_QUOTED}|(?<![\w.)$])(?P<start>[A-Za-z_]\w*+|\$\w*+|(?=\.[A-Za-z_]))(?P<fields>(?:\.\w++)*+)"
)
_PRINTS = re.compile(r"-?\s*+[\w.$]++\s*+(?:\|\s*+s?quote\s*+)?-?")
_INPUTS = "$resourceSetInputs"
_KEYWORDS = "if else end range with break continue nil true false"
# Go's own, and those of Flux Operator that Helm has as well. Most also come as `mustName`.
_FUNCTIONS = """
    and or not len index slice print printf println eq ne lt le gt ge html js urlquery
    trunc trim upper lower title substr repeat trimAll trimSuffix trimPrefix contains hasPrefix
    hasSuffix quote squote cat indent nindent replace plural sha1sum sha256sum adler32sum toString
    atoi int64 int float64 seq toDecimal split splitList splitn toStrings until untilStep add1 add
    sub div mod mul biggest max min maxf minf ceil floor round join sortAlpha default empty
    coalesce all any compact fromJson toJson toPrettyJson toRawJson ternary typeOf typeIs
    typeIsLike kindOf kindIs deepEqual base dir clean ext isAbs b64enc b64dec b32enc b32dec tuple
    list dict get set unset hasKey pluck keys pick omit values append prepend first rest last
    initial reverse uniq without has concat dig chunk fail regexMatch regexFindAll regexFind
    regexReplaceAll regexReplaceAllLiteral regexSplit regexQuoteMeta urlParse urlJoin duration
"""
_KNOWN = frozenset(f"{_KEYWORDS} {_FUNCTIONS}".split())
# What Helm lacks, or does in another way.
_RENAMED = {
    "inputs": _INPUTS,
    "slugify": 'include "slugify"',
    "toYaml": 'include "toYaml"',
    "mustToYaml": 'include "toYaml"',
}
_NOT_ASCII = "slugify is followed only for ASCII"
_HELPERS = r"""
{{- define "toYaml" }}{{ toYaml . }}
{{ end }}
{{- define "slugify" }}
  {{- if regexMatch "[^[:ascii:]]" . }}{{ fail "slugify is followed only for ASCII" }}{{ end }}
  {{- $slug := . | lower | replace "&" "and" | replace "@" "at" }}
  {{- $slug = regexReplaceAll "[^a-z0-9_]+" (regexReplaceAll "['\"]" $slug "") "-" | trimAll "-_" }}
  {{- regexFind "^.{1,63}(-|$)" $slug | default (trunc 63 $slug) | trimSuffix "-" }}
{{- end }}
"""
# Prints, for each template, the list of what it makes of each set of inputs.
_MAIN = """
{{- $texts := list }}
{{- range $number := until (int .Values.templates) }}
{{- $own := list }}
{{- range INPUTS }}
{{- $own = append $own (include (print $number) .) }}
{{- end }}
{{- $texts = append $texts $own }}
{{- end }}
texts: {{ toJson $texts | b64enc }}
"""


def render(templates: Sequence[str], sets: Sequence[JsonObject], helm: Helm) -> list[list[str]]:
    """For each template, its text under each set of inputs."""
    if not sets or not any("<<" in template for template in templates):
        return [[template] * len(sets) for template in templates]
    defined = (
        f'{{{{ define "{number}" }}}}{{{{ {_INPUTS} := . }}}}{_for_helm(template)}{{{{ end }}}}'
        for number, template in enumerate(templates)
    )
    strings: list[str] = []
    main = _MAIN.replace("INPUTS", _expression(list(sets), strings))
    files = {
        "Chart.yaml": b"{apiVersion: v2, name: resource-set, version: 1.0.0}",
        "templates/_defined.tpl": "\n".join([_HELPERS, *defined]).encode(),
        "templates/main.yaml": main.encode(),
    }
    values = json.dumps({"templates": len(templates), "strings": strings}).encode()
    try:
        output = helm.run(helm.chart(digest(files), lambda: files), "set", [values], [])
    except Failure as failure:
        raise _explained(failure) from None
    texts: list[list[str]] = json.loads(base64.b64decode(yamlio.load_first(output)["texts"]))
    return texts


def _expression(value: Json, strings: list[str]) -> str:
    """Helm's values make floats of integers. Only text goes that way, since it may be secret."""
    if isinstance(value, str):
        strings.append(value)
        return f"(index $.Values.strings {len(strings) - 1})"
    if isinstance(value, dict):
        parts = (_expression(part, strings) for pair in value.items() for part in pair)
        return f"(dict {' '.join(parts)})"
    if isinstance(value, list):
        return f"(list {' '.join(_expression(item, strings) for item in value)})"
    return "nil" if value is None else json.dumps(value)


def steered_by(templates: Sequence[str], keys: Collection[str]) -> list[str]:
    """Those of the keys with which a template does more than print them."""
    actions = (action for template in templates for action in _ACTION.findall(template))
    logic = " ".join(action for action in actions if not _PRINTS.fullmatch(action))
    return [key for key in keys if re.search(rf"""[."]{re.escape(key)}\b""", logic)]


def _for_helm(template: str) -> str:
    parts = _ACTION.split(template)
    if any("<<" in text for text in parts[::2]):
        cause = "a `<<` in its templates starts no whole action"
        raise Failure("build-failed", cause, 'Close it with `>>`, or write `<< "<<" >>`.')
    parts[::2] = (text.replace("{", '{{"{"}}') for text in parts[::2])
    parts[1::2] = ("{{" + _WORD.sub(_word_for_helm, action) + "}}" for action in parts[1::2])
    return "".join(parts)


def _word_for_helm(word: re.Match[str]) -> str:
    start = word["start"]
    if start is None:
        return word[0]
    plain = re.sub("^must(.)", lambda must: must[1].lower(), start)
    if start[:1] not in ("", "$") and start not in _RENAMED and plain not in _KNOWN:
        cause = f"its templates use `{start}`, which vendor-crds cannot run"
        raise Failure("not-built", cause, "Check that Flux Operator has it, and review the result.")
    value, guards = _RENAMED.get(start, start), []
    # Flux Operator fails on a missing key, where Helm would print nothing.
    for key in word["fields"].split(".")[1:]:
        guards.append(f'(or (hasKey {value or "."} "{key}") (fail "an input has no key `{key}`"))')
        value += f".{key}"
    return f"(and {' '.join(guards)} {value})" if guards else value


def _explained(failure: Failure) -> Failure:
    """Helm's places are those of the chart, which the user has never seen."""
    problem = failure.finding
    if problem.rule != "build-failed":
        return failure
    reason = re.split(r"\.(?:tpl|yaml)(?::\d+)+\)?:?", problem.cause)[-1]
    reason = " ".join(reason.replace(_INPUTS, "inputs").split())
    rule: Rule = "not-built" if _NOT_ASCII in reason else "build-failed"
    return Failure(rule, f"its templates fail: {reason}", "Correct the template or the input.")
