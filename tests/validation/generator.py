"""Random schemas, and objects that are valid or nearly so."""

import copy

NAMES = ["a", "b", "c", "namespace", "x-y"]
STRINGS = ["", "a", "ab", "abc", "B", "é", "a\n", "12", "50%"]
NUMBERS = [-1, 0, 1, 2, 3, 6, 10, 0.5, 1.5, 2.25, 2**40]
FORMATS = {
    "bsonobjectid": ["507f1f77bcf86cd799439011", "507f"],
    "byte": ["YQ==", "YWJj", "YQ", "", "Y Q=="],
    "cidr": ["10.0.0.0/8", "10.0.0.1/33", "::1/128", "10.0.0.1", "010.0.0.0/8"],
    "creditcard": ["4111 1111 1111 1111", "4111111111111112"],
    "date": ["2024-02-29", "2023-02-29", "2024-1-1"],
    "date-time": [
        "2024-01-01T00:00:00Z",
        "2024-01-01t10:00:00.5+01:00",
        "2024-01-01T24:00:00Z",
        "2024-01-01",
        "2024-01-01T00:00:00",
    ],
    "duration": ["1h30m", "3 days", "1d", "0", "5", "1.5s", "-1h", "1y"],
    "email": ["a@b.example", "A <a@b>", "a@", "a b@c", "a..b@c"],
    "hexcolor": ["#fff", "a0b1c2", "#ffff"],
    "hostname": [
        "a.example",
        "a-b",
        "ab-c",
        "-a",
        "a.b",
        "a_b.example",
        "é.example",
        "1.2.3.4",
        "a.example.",
    ],
    "ipv4": ["10.0.0.1", "10.0.0", "256.0.0.1", "010.0.0.1", "::ffff:1.2.3.4", "::1"],
    "ipv6": ["::1", "2001:db8::", "1.2.3.4", "fe80::1%eth0", ":::"],
    "isbn": ["0-321-75104-3", "978-0321751041", "0321751044"],
    "k8s-long-name": ["a.b-c", "A.b", "a."],
    "k8s-short-name": ["a-b", "a.b"],
    "mac": ["01:23:45:67:89:ab", "0123.4567.89ab", "01:23:45", "01-23-45-67-89-AB"],
    "nonsense": ["x"],
    "rgbcolor": ["rgb(1, 2,255)", "rgb(256,0,0)"],
    "ssn": ["111-11-1111", "111111111"],
    "uri": [
        "https://a.example/x?y",
        "/path",
        "a/b",
        "mailto:a",
        "http://a b/",
        "http://a:x/",
        "/%zz",
    ],
    "uuid": [
        "a8098c1a-f86e-11da-bd1a-00112444be1e",
        "a8098c1af86e11dabd1a00112444be1e",
        "a8098c1a",
    ],
    "uuid4": ["025b0d74-00a2-4048-bf57-227c5111bb34", "025b0d74-00a2-3048-bf57-227c5111bb34"],
}
KEYWORDS = {
    "string": {
        "minLength": [1, 2],
        "maxLength": [1, 2],
        "pattern": ["^a", "^[a-z]+$", "b$", r"^\pL*$", r"^\d+%?$"],
        "enum": [["a", "ab"], ["a", "é", ""]],
    },
    "integer": {
        "minimum": [0, 2],
        "maximum": [2, 6],
        "multipleOf": [2, 3],
        "enum": [[1, 2]],
        "format": ["int32"],
    },
    "number": {"minimum": [0, 0.5], "maximum": [1.5, 6], "multipleOf": [0.75, 1.5, 2]},
    "boolean": {"enum": [[True]]},
    "array": {"minItems": [1], "maxItems": [1, 2]},
    "object": {"minProperties": [1], "maxProperties": [1, 2]},
}
RULES = {
    "string": [
        "self.size() < 3",
        "self.startsWith('a')",
        "self.lowerAscii() == self",
        "self == oldSelf",
        "!isIP(self)",
    ],
    "integer": ["self % 2 == 0", "6 / self > 0", "self >= 1"],
    "number": ["self * 2.0 < 5.0"],
    "boolean": ["self"],
    "array": ["size(self) != 1"],
    "object": [
        "has(self.a)",
        "has(self.a) != has(self.b)",
        "!has(self.__namespace__) || has(self.x__dash__y)",
        "self.?a.hasValue()",
    ],
}
JUNK = [None, "x", 1, 1.5, True, [], ["x"], {}, {"z": 1}]


class Generator:
    def __init__(self, rng):
        self.rng = rng

    def maybe(self, chance):
        return self.rng.random() < chance

    def schema(self, depth=3):
        scalars = [self.scalar] * 4 + [
            self.formatted,
            self.formatted,
            self.int_or_string,
            self.loose,
        ]
        nested = [self.struct] * 4 + [self.array, self.array, self.mapping, self.keyed_list]
        schema = self.rng.choice(scalars + nested if depth else scalars)(depth - 1)
        for keyword, choices in KEYWORDS.get(schema.get("type"), {}).items():
            if self.maybe(0.15):
                schema.setdefault(keyword, self.rng.choice(choices))
        for bound in ("minimum", "maximum"):
            if bound in schema and self.maybe(0.3):
                schema[f"exclusive{bound.capitalize()}"] = True
        if self.maybe(0.15):
            schema["nullable"] = True
        if self.maybe(0.1):
            schema["default"] = self.value(schema, noise=0)
        return schema

    def with_rule(self, schema, chance=0.2):
        rule = self.rng.choice(RULES[schema["type"]])
        return schema | (
            {"x-kubernetes-validations": [{"rule": rule}]} if self.maybe(chance) else {}
        )

    def scalar(self, _):
        return self.with_rule(
            {"type": self.rng.choice(["string", "string", "integer", "number", "boolean"])}
        )

    def formatted(self, _):
        return {"type": "string", "format": self.rng.choice(sorted(FORMATS))}

    def int_or_string(self, _):
        spelled = {"anyOf": [{"type": "integer"}, {"type": "string"}]} if self.maybe(0.5) else {}
        return {"x-kubernetes-int-or-string": True, **spelled}

    def loose(self, _):
        preserve = {"x-kubernetes-preserve-unknown-fields": True}
        embedded = {"type": "object", "x-kubernetes-embedded-resource": True, **preserve}
        return dict(
            self.rng.choice(
                [preserve, {"type": "object", **preserve}, {"type": "object"}, embedded]
            )
        )

    def struct(self, depth):
        names = self.rng.sample(NAMES, self.rng.randint(2, 5))
        schema = {"type": "object", "properties": {name: self.schema(depth) for name in names}}
        first, second = ({"required": [name]} for name in names[:2])
        extras = [first, {"oneOf": [first, second]}, {"anyOf": [first, second]}, {"allOf": [first]}]
        extras += [{"not": second}, {"x-kubernetes-preserve-unknown-fields": True}]
        for extra in extras:
            schema |= extra if self.maybe(0.1) else {}
        return self.with_rule(schema, 0.5 if len(names) == len(NAMES) else 0.02)

    def mapping(self, depth):
        return {"type": "object", "additionalProperties": self.schema(depth)}

    def array(self, depth):
        if self.maybe(0.3):
            return {"type": "array", "items": self.scalar(0), "x-kubernetes-list-type": "set"}
        return self.with_rule({"type": "array", "items": self.schema(depth)})

    def keyed_list(self, depth):
        fields = {
            "a": {"type": "string"},
            "b": {"type": "integer", "default": 1},
            "c": self.schema(depth),
        }
        items = {"type": "object", "properties": fields, "required": ["a"]}
        keys = {"x-kubernetes-list-map-keys": self.rng.choice([["a"], ["a", "b"], ["a", "c"]])}
        return {"type": "array", "items": items, "x-kubernetes-list-type": "map", **keys}

    def value(self, schema, noise=0.04):
        choice, kind = self.rng.choice, schema.get("type")
        if self.maybe(noise):
            return copy.deepcopy(choice(JUNK))
        if "enum" in schema and self.maybe(0.8):
            return choice(schema["enum"])
        if schema.get("x-kubernetes-embedded-resource"):
            labels = {"labels": choice([{"a": "b"}] * 4 + [{"a": 1}, {"a b": "c"}, {"a": "b c"}])}
            whole = {
                "apiVersion": "v1",
                "kind": "Thing",
                "metadata": {"name": "N", **labels},
                "z": 1,
            }
            return {key: it for key, it in whole.items() if self.maybe(0.9)}
        if kind == "object":
            fields = schema.get("properties") or dict.fromkeys(
                "ab", schema.get("additionalProperties", {})
            )
            wanted = [
                it for it in fields if self.maybe(0.95 if it in schema.get("required", ()) else 0.5)
            ]
            return {it: self.value(fields[it], noise) for it in wanted} | (
                {"z": 1} if self.maybe(noise) else {}
            )
        if kind == "array":
            return [self.value(schema["items"], noise) for _ in range(self.rng.randint(0, 3))]
        pools = {
            "string": FORMATS.get(schema.get("format"), STRINGS),
            "integer": [it for it in NUMBERS if isinstance(it, int)],
            "number": NUMBERS,
            "boolean": [True, False],
        }
        return choice(pools.get(kind, ["a", 1, "50%"]))
