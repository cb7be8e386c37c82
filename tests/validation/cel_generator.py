"""CEL expressions over the fields of one object, and values for those fields."""

import re

TEXTS = [
    "",
    "a",
    "abc",
    "a,b,,c",
    " pad\t",
    "\x1fa\u00a0",
    "ÀbÇ",
    "aaa",
    "x😀y",
    'q"\\\n',
    "b",
    ",",
]
NUMERALS = [
    *("0", "-1", "+7", " 1", "1 ", "007", "1_000", "0x10", "0x1p4", "1e3", "1.", ".5", "1e999"),
    *("9223372036854775807", "9223372036854775808", "inf", "-Infinity", "NaN", "٣", "", "1\n"),
    *("true", "T", "True", "tRUE", "yes", "f", "1"),
]
URLS = [
    *(
        "https://a.example:80/p%20q?k=v&k=w+x&z#f",
        "/only/path",
        "a.example",
        "http://[::1]:8/",
        "*",
    ),
    *("mailto:x@a.example", "HTTP://A.example/a b", "//a.example/p", "http://a.example:x/", ""),
    *("http://u:p@a.example/é?a;b=1&c=%zz", "http://a.example#f", "/a#%zz", "/%zz", "http://a b/"),
    *(
        "http://a.example:/[x]",
        "x:",
        "http://u^@a.example",
        "http://%41/",
        "///a",
        "/a%2Fb",
        "x://",
    ),
    *(
        "http://[fe80::1%25en0]/",
        "http://[::1",
        "http://a:1:2/",
        "http://[a]/",
        "/a?b#c",
        "/a%2F b",
    ),
]
IPS = [
    *("192.0.2.1", "127.0.0.1", "0.0.0.0", "255.255.255.255", "224.0.0.1", "169.254.1.1", "::"),
    *("::1", "2001:db8::1", "2001:DB8:0::1", "fe80::1", "fe80::1%eth0", "ff02::1", "ff12::1"),
    *("::ffff:192.0.2.1", "0:0:0:0:0:ffff:c000:201", "::ffff:1", "010.0.0.1", "1.2.3", "::1.2.3.4"),
    *("", "1:0:0:2:0:0:3:4", "1:2:3:4:5:6:7::", "224.0.1.1", "240.0.0.1"),
]
CIDRS = [
    *("192.0.2.0/24", "192.0.2.1/24", "192.0.2.1/32", "0.0.0.0/0", "192.0.2.0/33", "192.0.2.0/024"),
    *(
        "2001:db8::/32",
        "2001:db8::1/128",
        "::/0",
        "::ffff:192.0.2.0/120",
        "192.0.2.0",
        "/8",
        "::/+1",
    ),
]
QUANTITIES = [
    *("0", "1", "-1", "1000m", "1.0", "1.5", "1.5k", "1Ki", "1.5Gi", "1Ti", "100Ti", "1Pi", "8Ei"),
    *("1e3", "1E-3", "1E", "10E", "1e30", "0.1n", "1K", "1ki", "m", "Ki", "Ei", ".", "+", "", " 1"),
    *("1.", ".5", "1e", "999999999999999999", "9223372036854775807", "0.0", "0m", "100m", "1e+2"),
]
VERSIONS = [
    *("1.2.3", "v1.2.3", "1.2", "v1", "01.02.03", "1.2.3-rc.1", "1.2.3-rc.10", "1.2.3-rc.a", ""),
    *("1.2.3-01", "1.2.3+b", "1.2.3-", "1.2-rc", "1.2.00-a", "1.2.-a", "1.10.0", "1..3", "1.2.3-1"),
]
NAMES = [
    *("a", "A", "a-", "a.-", "-", "a--", "1a", "a.b", "a_b", "a/b", "/b", "a/", "a/b/c", "A/b", ""),
    *(
        "a" * 64,
        "A" * 64,
        "a" * 63 + "-",
        "a" * 254,
        "2024-02-29",
        "2023-02-29",
        "YQ==",
        "YQ",
        "/p",
    ),
    *("2024-01-01T00:00:00Z", "123e4567-e89b-12d3-a456-426614174000", "a\n", "_-"),
]
SPANS = ["0", "1h30m", "-1.5s", "5µs", "1ns", "1d", "1", "", "+3ms", ".5h", "2562047h", "2562048h"]
TIMES = [
    *("2024-02-29T23:59:59.123456789Z", "2024-07-01T01:02:03+05:30", "0001-01-01T00:00:00Z"),
    *("9999-12-31T23:59:59Z", "2024-01-01t00:00:00z", "2024-01-01", "2023-02-29T00:00:00Z"),
    *("2024-01-01T1:00:00Z", "2024-01-01T00:00:00,5-01:00", "2024-01-01T00:00:60Z"),
]
INTEGERS = [0, 1, 2, 3, -1, -7, 10, 1234567, 2**63 - 1, -(2**63) + 1]
DOUBLES = [0.5, -2.5, 1, 0, 1234.5678, 1000000.5, 1e21, 1e-5, 100000, 0.1]
FORMATS = "dns1123Label dns1123Subdomain dns1035Label dns1123LabelPrefix dns1123SubdomainPrefix"
FORMATS += " dns1035LabelPrefix qualifiedName labelValue uri uuid byte date datetime"
GETTERS = "FullYear Month DayOfYear DayOfMonth Date DayOfWeek Hours Minutes Seconds Milliseconds"

# By what the strings `a` and `b` hold. A capital stands for a field: `A` is `self.a`.
EXPRESSIONS = {
    "texts": (TEXTS, """
        A.charAt(I); A.indexOf(B); A.indexOf(B, I); A.lastIndexOf(B); A.lastIndexOf(B, I); size(A)
        A.lowerAscii(); A.upperAscii(); A.trim(); A.substring(I); A.substring(I, J); A < B; A + B
        A.replace(B, '-'); A.replace(B, '-', I); A.split(B); A.split(B, I); self.w.join(B)
        self.w.join(); strings.quote(A); A.contains(B); A.startsWith(B); A.endsWith(B)
        A.matches('^a+$'); A.find('[b-z]+'); A.findAll('a*'); A.findAll('.', I); A.findAll('')
        size(bytes(A)); string(bytes(A) + b'c'); A.matches(B + '*'); '%s %x %X%%'.format([A, B, B])
        '%d %b %o %x'.format([I, I, J, J]); '%f %.2f %.0f'.format([X, Y, X]); '%e'.format([X])
        '%s %s'.format([X, null]); '%s'.format([[X, Y]]); '%s'.format([{A: [B]}])
        '%.1e'.format([X])
    """),
    "numbers": (NUMERALS, """
        int(A); uint(A); double(A); bool(A); I + J; I - J; I * J; I / J; I % J; -I; X / Y; X * Y
        uint(I) - uint(J); int(X); uint(X); double(I); I < X; dyn(I) == X; uint(I) >= X; !(X > Y)
        double(A) < X; int(uint(A)); type(I) == int; type(dyn(A)) == string; I / J > 0 || X > 0.0
        I / J > 0 && X > 0.0; I > 0 ? A : B; [X, Y].filter(n, n > 1.0).sum() + 0.5; I in [1, 2]
    """),
    "urls": (URLS, """
        isURL(A); url(A).getScheme(); url(A).getHost(); url(A).getHostname(); url(A).getPort()
        url(A).getEscapedPath(); url(A).getQuery(); url(A) == url(B)
    """),
    "ips": (IPS, """
        isIP(A); string(ip(A)); ip.isCanonical(A); ip(A).family(); ip(A).isUnspecified()
        ip(A).isLoopback(); ip(A).isLinkLocalMulticast(); ip(A).isLinkLocalUnicast()
        ip(A).isGlobalUnicast(); ip(A) == ip(B); cidr('192.0.2.9/24').containsIP(A)
        cidr('::/1').containsIP(ip(A)); type(ip(A)) == net.IP
    """),
    "cidrs": (CIDRS, """
        isCIDR(A); string(cidr(A)); string(cidr(A).masked()); string(cidr(A).ip())
        cidr(A).prefixLength(); cidr(A).containsCIDR(B); cidr(A).containsCIDR(cidr(B))
        cidr(A) == cidr(A).masked()
    """),
    "quantities": (QUANTITIES, """
        isQuantity(A); quantity(A).isInteger(); quantity(A).asInteger(); sign(quantity(A))
        quantity(A).asApproximateFloat(); quantity(A).compareTo(quantity(B))
        quantity(A) == quantity(B); quantity(A).isLessThan(quantity(B))
        quantity(A).isGreaterThan(quantity(B)); quantity(A).add(quantity(B)).asInteger()
        quantity(A).sub(quantity(B)).asInteger(); quantity(A).add(I).asInteger()
        sign(quantity(A).sub(I)); quantity(A).add(0) == quantity(B)
        I > 1 || quantity(A) == quantity(A).add(0)
    """),
    "versions": (VERSIONS, """
        isSemver(A); isSemver(A, true); semver(A).major(); semver(A, true).minor()
        semver(A, true).patch(); semver(A, true).compareTo(semver(B, true)); semver(A) == semver(B)
        semver(A).isLessThan(semver(B)); semver(A).isGreaterThan(semver(B))
    """),
    "names": (NAMES, ";".join([
        *(f"size(format.{name}().validate(A).orValue([]))" for name in FORMATS.split()),
        "format.named('uuid').value().validate(A).hasValue(); format.named(A).hasValue()",
    ])),
    "spans": (SPANS, """
        string(duration(A)); duration(A) + duration(B); duration(A) - duration(B); int(duration(A))
        duration(A) < duration(B); duration(A).getHours(); duration(A).getMinutes(); self.span
        duration(A).getSeconds(); duration(A).getMilliseconds(); self.time + duration(A); self.day
        [duration(A), duration(B)].sum(); '%s'.format([[duration(A)]]); size(self.data)
    """),
    "times": (TIMES, ";".join([
        "string(timestamp(A)); int(timestamp(A)); timestamp(A) - timestamp(B); timestamp(I)",
        "timestamp(A) < timestamp(B); timestamp(A) - duration('1h'); timestamp(A) == self.time",
        "self.time.getHours('Europe/Paris'); self.time.getMinutes('-00:30'); self.time.getDate(B)",
        *(f"timestamp(A).get{name}()" for name in GETTERS.split()),
    ])),
    "lists": (["a", "b", "c"], """
        L.isSorted(); L.sum(); L.min(); L.max(); L.indexOf(I); L.lastIndexOf(I)
        L.first().orValue(9); L.last().value(); L[I]; L[?I].hasValue(); I in L
        sets.contains(L, S); sets.equivalent(L, S); sets.intersects(L, S); S == T; S == L; L == S
        S + T; S + L; L + S; S + T == T + S; S != [2, 1]; P == dyn(Q); size(P + P)
        (P + dyn(Q)).map(e, e.v); P + dyn(Q) == dyn(Q)
        L.all(n, 2 / n > 1); L.exists(n, 2 / n > 1); L.exists_one(n, 2 / n > 1); L.map(n, n > 1, -n)
        L.all(k, n, k <= n); M.exists(k, n, k == A && n > 0); L.existsOne(k, n, k == n)
        M[A]; A in M
        L.transformList(k, n, k + n); L.transformList(k, n, k > 0, n); M.transformMap(k, n, n + 1)
        L.transformMap(k, n, n > 1, k); M.transformMapEntry(k, n, {n: k})
        size(M.filter(k, k != A))
        L.transformMapEntry(k, n, n > 0, {k: n}); has(M.a); M.?a.orValue(7); [?M.?a, ?M[?B]]
        {?A: M.?b}; M.?a.or(M.?b).value(); M.?a.optMap(n, n + 1).orValue(0); optional.of(I) == M.?a
        M.?a.optFlatMap(n, L[?n]).hasValue(); optional.ofNonZeroValue(L).hasValue(); P[?0].v.value()
        optional.unwrap([M.?a, M.?b]); [M.?a, optional.none()].unwrapOpt(); has(self.namespace)
        self.ratios == self.ratios; size(self.ratios + self.ratios)
        self.__namespace__; optional.ofNonZeroValue(M).hasValue(); self.routes == self.routes
        optional.ofNonZeroValue(I).hasValue(); size(self.routes + self.routes)
    """),
}  # fmt: skip


def expressions(topic):
    written = EXPRESSIONS[topic][1].replace("\n", ";").split(";")
    field = r"(?<![%\w])[ABIJXYLSTPQM]\b"
    return [
        re.sub(field, lambda letter: f"self.{letter[0].lower()}", text.strip())
        for text in written
        if text.strip()
    ]


def properties():
    text, number = {"type": "string", "maxLength": 300}, {"type": "integer"}
    numbers = {"type": "array", "maxItems": 5, "items": number}
    entry = {"type": "object", "required": ["k"], "properties": {"k": text, "v": number}}
    route = {"type": "object", "required": ["a-b"], "properties": {"a-b": text}}
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"], "items": entry}
    formatted = {"span": "duration", "time": "date-time", "day": "date", "data": "byte"}
    return {
        **dict.fromkeys("ab", text),
        **dict.fromkeys("ij", number),
        **{name: {"type": "number"} for name in "xy"},
        **dict.fromkeys("st", numbers | {"x-kubernetes-list-type": "set"}),
        **dict.fromkeys("pq", numbers | keyed),
        **{name: text | {"format": kind} for name, kind in formatted.items()},
        "l": numbers,
        "ratios": numbers | {"x-kubernetes-list-type": "set", "items": {"type": "number"}},
        "routes": numbers | keyed | {"x-kubernetes-list-map-keys": ["a-b"], "items": route},
        "w": numbers | {"items": text},
        "m": {"type": "object", "maxProperties": 5, "additionalProperties": number},
        "namespace": text | {"nullable": True},
    }


def spec(random, topic, number):
    """Field `a` takes each of the topic's strings in turn."""
    texts = EXPRESSIONS[topic][0]

    def few(choices):
        return random.sample(choices, random.randint(0, len(choices)))

    return {
        "a": texts[number % len(texts)],
        "b": random.choice(texts),
        "ratios": few([1, 2.5]),
        "routes": [{"a-b": key} for key in few("ab")],
        "w": few(texts[:3]),
        **{name: random.choice(INTEGERS[: random.choice([4, 10])]) for name in "ij"},
        **{name: random.choice(DOUBLES) for name in "xy"},
        **{name: few([1, 2]) for name in "st"},
        **{name: [{"k": key, "v": random.choice([1, 1, 2])} for key in few("ab")] for name in "pq"},
        "l": random.choices(range(4), k=random.randint(0, 4)),
        "m": {key: random.randint(0, 2) for key in few("abc")},
        "span": random.choice(["90s", "3 days", "1w 2h", "1.5µs"]),
        "time": random.choice([*TIMES[:2], "2024-01-01t00:00:00z"]),
        "day": "2024-02-29",
        "data": random.choice(["YQ==", "YWJj", "+/+/"]),
        "namespace": random.choice(["a", None]),
    }
