"""Random CEL rules over random bounds. Most are well typed, and some have one part swapped."""

import re

# For each type, ways to write a value of it. `<type>` is any value of that type. In `<type;x=int>`,
# that value may use the variable `x`. Fields of `self` come first.
FORMS = {
    "bool": """self.flag ¦ true ¦ has(self.text) ¦ !<bool> ¦ <bool> && <bool> ¦ <bool> || <bool>
        <string> == <string> ¦ <string> != <string> ¦ <string> < <string> ¦ <int> >= <int>
        <int> == <int> ¦ <int> < <double> ¦ <texts> == <texts> ¦ <item> == <item> ¦ <map> != <map>
        <string> in <texts> ¦ <string> in <map> ¦ <int> in <ints> ¦ <dyn> == <string> ¦ <dyn> > 1
        <string>.contains(<string>) ¦ <string>.startsWith(<string>) ¦ <string>.endsWith('z')
        <string>.matches('^[a-z]+$') ¦ <string>.matches(<string>) ¦ matches(<string>, 'a+')
        <texts>.all(a, <bool;a=string>) ¦ <texts>.exists(a, <bool;a=string>) ¦ has(<item>.name)
        <items>.all(b, <bool;b=item>) ¦ <items>.exists_one(c, <bool;c=item>) ¦ has(<map>.key)
        self.items.all(d, d.tags.all(e, <bool;d=item;e=string>)) ¦ <map>.all(k, <bool;k=string>)
        <map>.exists(k, v, <bool;k=string;v=string>) ¦ <texts>.all(i, v, <bool;i=int;v=string>)
        <ints>.existsOne(i, v, <bool;v=int>) ¦ <texts>.isSorted() ¦ <ints>.isSorted()
        sets.contains(<texts>, <texts>) ¦ sets.equivalent(<ints>, <ints>) ¦ <maybe>.hasValue()
        sets.intersects(<texts>, <texts>) ¦ isURL(<string>) ¦ isIP(<string>) ¦ isCIDR(<string>)
        isQuantity(<string>) ¦ isSemver(<string>) ¦ isSemver(<string>, true) ¦ <ip> == <ip>
        ip.isCanonical(<string>) ¦ <ip>.isLoopback() ¦ <cidr>.containsIP(<ip>) ¦ <url> == <url>
        <cidr>.containsIP(<string>) ¦ <cidr>.containsCIDR(<cidr>) ¦ <cidr>.containsCIDR(<string>)
        <quantity>.isLessThan(<quantity>) ¦ <quantity> == <quantity> ¦ <quantity> != <quantity>
        <quantity>.isInteger() ¦ <semver>.isGreaterThan(<semver>) ¦ <semver> == <semver>
        <format>.validate(<string>).hasValue() ¦ <format> == <format> ¦ type(<dyn>) == string
        <time> < <time> ¦ <span> > <span> ¦ <time> == <time> ¦ <bytes> == <bytes> ¦ <item> != null
        <maybe> == <maybe> ¦ <dyn>.all(a, <bool;a=dyn>) ¦ <bool> ? <bool> : <bool>""",
    "string": """self.text ¦ self.choice ¦ self.__namespace__ ¦ self.namespace ¦ 'kite' ¦ ''
        <item>.name ¦ <item>.a__dash__b ¦ <texts>[0] ¦ <map>['key'] ¦ <map>.key ¦ string(<int>)
        <string> + <string> ¦ <string>.lowerAscii() ¦ <string>.trim() ¦ <string>.substring(1)
        <string>.replace('ab', 'wxyz') ¦ <string>.replace(<string>, <string>) ¦ <texts>.join()
        <texts>.join(', ') ¦ <string>.find('[0-9]+') ¦ <string>.charAt(0) ¦ <texts>.min()
        <bool> ? <string> : <string> ¦ <maybe>.orValue(<string>) ¦ <maybe>.value() ¦ string(<ip>)
        '%s-%d'.format([<string>, <int>]) ¦ strings.quote(<string>) ¦ string(<bytes>)
        <url>.getHost() ¦ string(<dyn>) ¦ self.inner.metadata.name ¦ self.inner.kind""",
    "int": """self.number ¦ 7 ¦ -1 ¦ <item>.port ¦ size(<string>) ¦ <texts>.size() ¦ size(<map>)
        <int> + <int> ¦ <int> % 2 ¦ <ints>.sum() ¦ <ints>.max() ¦ <texts>.indexOf(<string>)
        <string>.lastIndexOf('a') ¦ int(<string>) ¦ <ip>.family() ¦ <cidr>.prefixLength()
        sign(<quantity>) ¦ <semver>.major() ¦ <time>.getHours() ¦ <ints>[<int>] ¦ size(<dyn>)""",
    "double": "self.ratio ¦ 1.5 ¦ double(<int>) ¦ <quantity>.asApproximateFloat()",
    "texts": """self.texts ¦ ['a', 'bcd'] ¦ [] ¦ <item>.tags ¦ [<string>, <string>] ¦ [?<maybe>]
        <texts> + <texts> ¦ <string>.split(',') ¦ <string>.split(',', 3) ¦ <string>.findAll('a')
        <texts>.filter(a, <bool;a=string>) ¦ <items>.map(b, <string;b=item>) ¦ <map>.map(k, k)
        <texts>.map(a, <bool;a=string>, a) ¦ <map>.transformList(k, v, <string;v=string>)
        <bool> ? <texts> : <texts> ¦ [<maybe>].unwrapOpt()""",
    "ints": "self.numbers ¦ [1, 2] ¦ <items>.map(b, b.port) ¦ [<int>]",
    "items": "self.items ¦ <items>.filter(b, <bool;b=item>)",
    "item": "self.items[0] ¦ <items>[1]",
    "map": """self.labels ¦ {'a': 'b'} ¦ {<string>: <string>} ¦ {?'a': <maybe>}
        <map>.transformMap(k, v, <string;v=string>) ¦ <texts>.transformMapEntry(i, v, {v: v})""",
    "maybe": """self.?text ¦ optional.none() ¦ optional.of(<string>) ¦ <map>[?'a'] ¦ <texts>[?0]
        <maybe>.or(<maybe>) ¦ <maybe>.optMap(a, <string;a=string>) ¦ <texts>.first()
        <maybe>.optFlatMap(a, <maybe;a=string>) ¦ self.?inner.kind""",
    "dyn": "self.either ¦ dyn(<string>) ¦ dyn(<texts>) ¦ <dyn>.field ¦ <dyn>[0] ¦ <dyn> + <dyn>",
    "bytes": "self.blob ¦ b'\\xffa' ¦ bytes(<string>)",
    "time": "self.since ¦ timestamp('2024-02-29T00:00:00Z') ¦ <time> + <span>",
    "span": "self.timeout ¦ duration('1h30m') ¦ duration(<string>) ¦ <time> - <time>",
    "url": "url(self.text) ¦ url(<string>)",
    "ip": "ip(self.text) ¦ ip(<string>) ¦ <cidr>.ip()",
    "cidr": "cidr(self.text) ¦ cidr(<string>) ¦ <cidr>.masked()",
    "quantity": "quantity('1Gi') ¦ quantity(<string>) ¦ <quantity>.add(<int>)",
    "semver": "semver('1.2.3') ¦ semver(<string>) ¦ semver(<string>, true)",
    "format": "format.dns1123Label() ¦ format.uuid() ¦ format.named(<string>).value()",
}
FORMS = {name: re.split(r" ¦ |\n\s+", forms) for name, forms in FORMS.items()}
HOLE = re.compile(r"<(\w+)((?:;\w+=\w+)*)>")


class CelGenerator:
    def __init__(self, random):
        self.random = random

    def expression(self, kind, depth, variables=None):
        variables = variables or {}
        if self.random.random() < 0.015:
            kind = self.random.choice(list(FORMS))
        names = [name for name, held in variables.items() if held == kind]
        if names and self.random.random() < 0.7:
            return self.random.choice(names)
        forms = FORMS[kind]
        if depth <= 0:
            forms = [form for form in forms if not HOLE.search(form)]
            if "item" in variables.values() and kind == "string":
                forms = ["<item>.name", "<item>.a__dash__b", *forms[:2]]

        def fill(hole):
            bound = dict(pair.split("=") for pair in hole[2].split(";")[1:])
            inner = self.expression(hole[1], depth - self.random.randint(1, 2), variables | bound)
            return f"({inner})" if " " in inner else inner

        return HOLE.sub(fill, self.random.choice(forms))

    def bounded(self, keyword, **schema):
        if self.random.random() < 0.9:
            schema[keyword] = self.random.choice([0, 1, 3, 8, 17, 63, 253])
        return schema

    def text(self, **more):
        return self.bounded("maxLength", type="string", **more)

    def list_of(self, items):
        return self.bounded("maxItems", type="array", items=items)

    def schema(self):
        """An object with every field that the forms read."""
        item = {"name": self.text(), "a-b": self.text(), "tags": self.list_of(self.text())}
        item["port"] = {"type": "integer", "default": 80}
        required = self.random.sample(list(item), self.random.randint(0, 3))
        properties = {
            "flag": {"type": "boolean"},
            "number": {"type": "integer"},
            "ratio": {"type": "number"},
            "text": self.text(),
            "namespace": self.text(),
            "choice": {"type": "string", "enum": ["red", "a much longer colour"]},
            "blob": self.text(format="byte"),
            "since": {"type": "string", "format": self.random.choice(["date", "date-time"])},
            "timeout": {"type": "string", "format": "duration"},
            "either": self.bounded("maxLength", **{"x-kubernetes-int-or-string": True}),
            "texts": self.list_of(self.text()),
            "numbers": self.list_of({"type": "integer"}),
            "items": self.list_of({"type": "object", "properties": item, "required": required}),
            "labels": self.bounded(
                "maxProperties", type="object", additionalProperties=self.text()
            ),
            "inner": {
                "type": "object",
                "x-kubernetes-embedded-resource": True,
                "x-kubernetes-preserve-unknown-fields": True,
            },
        }
        required = self.random.sample(list(properties), self.random.randint(0, 4))
        return {"type": "object", "properties": properties, "required": required}
