"""Single edits to a sound CRD or object, each of which the API server may or may not accept."""

TEXT, OBJECT = {"type": "string"}, {"type": "object"}
INT_OR_STRING = [{"type": "integer"}, TEXT]
RULES = "x-kubernetes-validations"
EMBEDDED = {"x-kubernetes-embedded-resource": True, "x-kubernetes-preserve-unknown-fields": True}

# Merged into a schema of type object, at the root, in a field, in a list and in a map.
KEYWORDS = [
    *(
        {key: value}
        for key in ("maximum", "maxLength", "nullable")
        for value in ("5", 5, 2.5, True)
    ),
    *(
        {key: value}
        for key in ("description", "required", "enum", "not")
        for value in (5, "a", [5])
    ),
    *({key: "a"} for key in ("const", "x-future", "$comment", "$schema", "$ref", "id", "title")),
    *({key: False} for key in ("readOnly", "deprecated", "uniqueItems", "additionalItems")),
    *({key: {}} for key in ("definitions", "dependencies", "patternProperties", "default", "not")),
    *({"externalDocs": docs} for docs in ("a", {"url": "a"}, {"link": "a"})),
    {"maxLength": 5.0},
    {"maxProperties": 0},
    {"maximum": None},
    {"example": {"any": 1}},
    {"type": ["object"]},
    {"items": [TEXT]},
    {"additionalProperties": True},
    {"additionalProperties": "a"},
    {"x-kubernetes-map-type": "atomic"},
    {"x-kubernetes-int-or-string": True, "x-kubernetes-preserve-unknown-fields": True},
    {RULES: [{"rule": "true", "severity": "a"}]},
    {RULES: [{"rule": "true"}, {"rule": "true"}]},
    {RULES: [{"rule": True}]},
    {"anyOf": INT_OR_STRING},
    {"oneOf": INT_OR_STRING},
    {"allOf": [{"anyOf": INT_OR_STRING}, {"maxProperties": 9}]},
    {"allOf": [{"maxProperties": 9}, {"anyOf": INT_OR_STRING}]},
    *({"anyOf": [branch]} for branch in ({"title": "a"}, {"default": False}, {"unknown": 1})),
    *({"anyOf": [{"properties": {name: {}}}]} for name in ("a", "b", "metadata")),
    {"anyOf": [{"additionalProperties": False}]},
    {"anyOf": [{"x-kubernetes-preserve-unknown-fields": True}]},
    EMBEDDED,
    EMBEDDED | {"additionalProperties": True},
    *(EMBEDDED | {"properties": {name: {"type": "integer"}}} for name in ("kind", "metadata")),
    {"properties": {"kind": TEXT | {"default": "A"}}},
    *(
        {"properties": {"metadata": OBJECT | more}}
        for more in ({}, {"description": "a"}, {"nullable": False})
    ),
    {"properties": {"metadata": OBJECT | {"properties": {"name": TEXT | {"default": "a"}}}}},
    {"properties": {"a": None}},
]

_SERVICE = {"name": "a", "namespace": "b"}
_COLUMN = {"name": "A", "type": "string", "jsonPath": ".a"}
_SCALE = {"specReplicasPath": ".spec.a", "statusReplicasPath": ".status.a"}


def _webhook(config, reviews=("v1",)):
    webhook = {"clientConfig": config, "conversionReviewVersions": list(reviews)}
    return {"conversion": {"strategy": "Webhook", "webhook": webhook}}


# Merged into the CRD's `spec`, its version, or its metadata.
SPECS = [
    {"version": "v1"},
    {"preserveUnknownFields": "false"},
    *({"names": {key: value}} for key in ("singular", "listKind") for value in ("", "a_b", "Ab")),
    *(
        {"names": {key: [value]}}
        for key in ("shortNames", "categories")
        for value in ("", "1", "a")
    ),
    *({"conversion": {"strategy": strategy}} for strategy in ("None", "none", "Webhook")),
    {"conversion": {"strategy": "None", "webhook": {}}},
    {"conversion": {"webhook": {"conversionReviewVersions": ["v1"]}}},
    *(
        _webhook({"service": _SERVICE}, listed)
        for listed in ([], ["v2"], ["v1", "v1"], ["v2", "v1"])
    ),
    *(_webhook({"url": url}) for url in ("https://a.invalid/b", "http://a.invalid", "https://a?b")),
    _webhook({"url": "https://a.invalid", "service": _SERVICE}),
    *(_webhook({"service": _SERVICE | {"path": path}}) for path in ("/", "/a/", "a", "/A", "//")),
    *(
        _webhook({"service": _SERVICE | more})
        for more in ({"port": 0}, {"port": "1"}, {"name": ""})
    ),
    *(_webhook({"service": _SERVICE, "caBundle": text}) for text in ("Cg==", "")),
]
VERSIONS = [
    {"served": "true"},
    {"scale": {}},
    *({"deprecated": True, "deprecationWarning": text} for text in ("", "a", "a" * 257, "a\n")),
    *(
        {"additionalPrinterColumns": [_COLUMN | more]}
        for more in ({}, {"format": "a"}, {"JSONPath": "."})
    ),
    *({"subresources": {"status": value}} for value in ({}, None, {"a": 1}, True)),
    *(
        {"subresources": {"scale": _SCALE | {"labelSelectorPath": path}}}
        for path in (".a", ".spec.b")
    ),
    *({"selectableFields": [{"jsonPath": ".a"}] * times} for times in (1, 2)),
]
_OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": "1"}
METADATA = [
    {"labels": {"a": "b c"}},
    {"annotations": {"a b": "c"}},
    {"uid": "1"},
    {"uid": ""},
    {"resourceVersion": "1"},
    {"generation": -1},
    {"selfLink": "a"},
    {"deletionGracePeriodSeconds": 1},
    *({"managedFields": value} for value in (None, [], [{"manager": "a", "operation": "Apply"}])),
    *(
        {key: value}
        for key in ("creationTimestamp", "deletionTimestamp")
        for value in (None, "", "a", "2024-01-31T12:00:00Z")
    ),
    *({"generateName": prefix} for prefix in ("a-", "A", "a/", "-")),
    {"finalizers": ["orphan", "foregroundDeletion"]},
    {"ownerReferences": [_OWNER]},
    {"ownerReferences": [_OWNER, _OWNER]},
    {"ownerReferences": [_OWNER | {"controller": True, "uid": uid} for uid in "12"]},
    *({"ownerReferences": [_OWNER | {key: ""}]} for key in _OWNER),
    *(
        {"ownerReferences": [_OWNER | more]}
        for more in (
            {"kind": "Event"},
            {"apiVersion": "a/"},
            {"namespace": "a"},
            {"controller": "yes"},
        )
    ),
]
KINDS = ["Thing", "a-b", "A.b", "1A", "A_b", "A" * 64]
REPLICAS = [0, -1, 2**31 - 1, 2**31, 1.0, 1.5, "1", None, {}]
