"""Hand-written rules, each with the words of our refusal, or None if the server takes it."""

TEXT = {"type": "string", "maxLength": 20}
LOOSE = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
FIELDS = {
    "type": "object",
    "properties": {
        "a": TEXT,
        "b.c": TEXT,
        "n": {"type": "integer"},
        "either": {"x-kubernetes-int-or-string": True},
        "untyped": {"x-kubernetes-preserve-unknown-fields": True},
        "open": {"type": "object", "additionalProperties": True},
        "x": {"type": "object", "properties": {"a": TEXT}},
        "y": {"type": "object", "properties": {"a": TEXT}},
    },
}


def ruled(schema, *rules):
    entries = [{"rule": rule} if isinstance(rule, str) else rule for rule in rules]
    return schema | {"x-kubernetes-validations": entries}


def list_of(items, **more):
    return {"type": "array", "items": items, **more}


def map_of(values, **more):
    return {"type": "object", "additionalProperties": values, **more}


RULES = {
    "self.a ==": "Syntax error",
    "self.a = 'x'": "Syntax error",
    "self.a == '\\d'": "Syntax error",
    "self.a == r'\\d' // A comment.": None,
    "self.a == '''it's''' && 0x1Fu > 1u && .5 < 1e3": None,
    "!-self.n": "Syntax error",
    "self.n > -9223372036854775808": None,
    "self.n < 9223372036854775808": "out of range",
    "[1, 2,].all(if, true)": "reserved",
    "isUrl(self.a)": "undeclared reference to 'isUrl'",
    "self.a.reverse() == ''": "no matching overload",
    "math.greatest(1, 2) == 2": "undeclared",
    "cel.bind(v, 1, v == 1)": "undeclared",
    "[1].existsOne(v, v == 1)": "undeclared",
    "[1].exists_one(i, v, v == 1)": None,
    "[1].all(v, v, true)": "two variables of one name",
    "[1].all(self.a, true)": "plain name",
    "has(self)": "takes a field",
    "self.missing == 1": "no field `missing`",
    "has(self.untyped)": "no field `untyped`",
    "has(self.open)": None,
    "has(self.open.a)": "no field `a`",
    "self.b__dot__c == ''": None,
    "self.n == 1.0": "no matching overload",
    "self.n < 1.5": None,
    "self.a == null": "no matching overload",
    "self.x == null": None,
    "self.x == self.y": "no matching overload",
    "self.x.size() == 1": "no matching overload",
    "self.x.all(k, true)": "needs a list or a map",
    "self.either": "gives no bool",
    "self.either > 1": None,
    "type(self.a) == google.protobuf.Timestamp": None,
    "type(ip(self.a)) == net.IP": None,
    "quantity(self.a).sign() == 1": "no matching overload",
    "self.a in ['a', 1]": "mixes string and int",
    "self.a in ['a', dyn(1)]": "mixes string and dyn",
    "self.a in [dyn('a'), dyn(1)]": None,
    "{'a': 1, 'b': 'c'}.size() == 2": "mixes int and string",
    "[[], [1]].size() == 2": None,
    "'%s %d'.format(['a', 1]) == self.a": None,
    "'%s %d'.format(['a']) == self.a": "differ in number",
    "'%d'.format([self.a]) == self.a": "cannot format",
    "'%.2f%%'.format([1.5]) == self.a": None,
    "self.a.matches('(?=a)')": "RE2 refuses",
    "self.a.find('[') == ''": "RE2 refuses",
    "self.a.matches('^\\\\d+\\\\.$')": None,
    "duration('1d') > duration('1h')": "no valid duration",
    "duration('-1.5h2µs') < duration('0')": None,
    "timestamp('2023-02-29T00:00:00Z').getHours() == 0": "no valid timestamp",
    "timestamp('2024-01-01T00:00:00.5+02:00').getHours() == 0": None,
    "int('x') == 1": "no valid int",
    "uint(-1) == 1u": "no valid uint",
    "string(b'\\xff') == self.a": "no valid string",
    "quantity('x').isInteger()": None,
}
ENTRIES = [
    ({"reason": "Nope"}, "reason `Nope`"),
    ({"reason": "FieldValueForbidden"}, None),
    ({"message": " "}, "message is blank"),
    ({"message": "a\nb"}, "several lines"),
    ({"message": "a\n"}, None),
    ({"rule": "true &&\ntrue", "messageExpression": "'a'"}, "no message"),
    ({"messageExpression": "self.n"}, "gives no string"),
    ({"messageExpression": "'is ' + self.a"}, None),
    ({"messageExpression": "'is ' + string(self.n)"}, "messageExpression's estimated cost"),
    ({"fieldPath": ".x.a"}, None),
    ({"fieldPath": "['b.c']"}, None),
    ({"fieldPath": "x.a"}, "names no field"),
    ({"fieldPath": ".x[0]"}, "names no field"),
    ({"optionalOldSelf": False}, "does not use oldSelf"),
    ({"optionalOldSelf": True, "rule": "self == oldSelf"}, "no matching overload"),
    ({"optionalOldSelf": True, "rule": "self.a == oldSelf.a.orValue('')"}, None),
]
UNIQUE = "self.all(x, self.exists_one(y, x == y))"
MATCHING = ruled(TEXT, "self.matches('^[a-z]+$')")
DEAR = list_of(ruled({"type": "integer"}, "self > 0"), maxItems=5_000_000)
CASES = [
    *((ruled(FIELDS, rule), words) for rule, words in RULES.items()),
    *((ruled(FIELDS, {"rule": "true", **entry}), words) for entry, words in ENTRIES),
    (ruled(FIELDS, "true", "true"), "twice"),
    (list_of(ruled(TEXT, "true", "true")), None),
    (map_of({"type": "object", "properties": {"a": ruled(TEXT, "true", "true")}}), None),
    (ruled(LOOSE, "has(self.a)"), "no field `a`"),
    (ruled({"x-kubernetes-preserve-unknown-fields": True}, "true"), "no type that CEL can see"),
    (list_of(ruled(TEXT, "self == oldSelf"), maxItems=3), "not of type map"),
    (map_of(ruled(TEXT, "self == oldSelf"), maxProperties=3), None),
    (ruled(list_of(TEXT, maxItems=100), UNIQUE), None),
    (ruled(list_of(TEXT), UNIQUE), "more than 100 times"),
    (ruled(list_of({"type": "string"}, maxItems=100), UNIQUE), "more than 100 times"),
    (list_of(MATCHING, maxItems=100), None),
    (list_of(MATCHING), "2.0 times"),
    (map_of(list_of(MATCHING, maxItems=2)), "2.0 times"),
    (DEAR, None),
    (DEAR | {"maxItems": 5_000_001}, "1.000000 times"),
    ({"type": "object", "properties": dict.fromkeys("abcdefghij", DEAR)}, None),
    ({"type": "object", "properties": dict.fromkeys("abcdefghijk", DEAR)}, "total estimated cost"),
]
