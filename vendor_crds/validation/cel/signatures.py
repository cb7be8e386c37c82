"""The functions that a CRD's rules may call, and the Kubernetes that each needs."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from vendor_crds.validation.cel.type_system import Type


class Need(NamedTuple):
    """`minor` is of the first Kubernetes 1.x that takes the feature in a new rule.

    That is one later than the release that brought its library: a server holds a library back
    for one release, so that it can be rolled back.
    """

    minor: int
    feature: str


class Overload(NamedTuple):
    is_method: bool
    # A method's receiver comes first.
    parameters: tuple[Type, ...]
    result: Type
    minor: int
    variables: tuple[Type, ...] = ()


OPTIONALS, BARE_KEYWORDS, TWO_VARIABLES = 29, 32, 33
_ORDERED = "bool|int|uint|double|string|bytes|timestamp|duration"
_FORMATS = (
    "dns1123Label|dns1123Subdomain|dns1035Label|qualifiedName|dns1123LabelPrefix"
    "|dns1123SubdomainPrefix|dns1035LabelPrefix|labelValue|uri|uuid|byte|date|datetime"
)
_CLOCK = ".getHours|.getMinutes|.getSeconds|.getMilliseconds"
_CALENDAR = f".getFullYear|.getMonth|.getDayOfYear|.getDayOfMonth|.getDate|.getDayOfWeek|{_CLOCK}"
_COMPARISONS = "_<_|_<=_|_>_|_>=_"

# A line has names, parameters, `->` and the result. A method's name starts with a dot.
# `@` is each of the types after `for` in turn.
_TABLE = {
    0: f"""
        _?_:_ bool T T -> T
        _&&_|or bool bool -> bool
        !_|@not_strictly_false bool -> bool
        _==_|_!=_ T T -> bool
        {_COMPARISONS} @ @ -> bool for {_ORDERED}
        _+_ @ @ -> @ for bytes|double|duration|int|list<T>|string|uint
        _+_ duration timestamp -> timestamp
        _+_|_-_ timestamp duration -> timestamp
        _-_ @ @ -> @ for double|duration|int|uint
        _-_ timestamp timestamp -> duration
        _*_|_/_ @ @ -> @ for double|int|uint
        _%_ @ @ -> @ for int|uint
        -_ @ -> @ for double|int
        _[_] list<T> int -> T
        _[_] map<K,V> K -> V
        _[_] optional<list<V>> int -> optional<V>
        _[_] optional<map<K,V>> K -> optional<V>
        @in T list<T> -> bool
        @in K map<K,V> -> bool
        size|.size @ -> int for bytes|list<T>|map<K,V>|string
        type T -> type<T>
        dyn T -> dyn
        bool @ -> bool for bool|string
        bytes @ -> bytes for bytes|string
        double @ -> double for double|int|string|uint
        duration @ -> duration for duration|string
        int @ -> int for int|double|duration|string|timestamp|uint
        string @ -> string for {_ORDERED}
        timestamp @ -> timestamp for timestamp|int|string
        uint @ -> uint for uint|double|int|string
        .contains|.startsWith|.endsWith|.matches|matches string string -> bool
        {_CALENDAR} timestamp -> int
        {_CALENDAR} timestamp string -> int
        {_CLOCK} duration -> int
        .charAt|.substring string int -> string
        .substring string int int -> string
        .indexOf|.lastIndexOf string string -> int
        .indexOf|.lastIndexOf string string int -> int
        .indexOf|.lastIndexOf list<T> T -> int
        .lowerAscii|.upperAscii|.trim string -> string
        .replace string string string -> string
        .replace string string string int -> string
        .split|.findAll string string -> list<string>
        .split|.findAll string string int -> list<string>
        .find string string -> string
        .join list<string> -> string
        .join list<string> string -> string
        .isSorted list<@> -> bool for {_ORDERED}
        .min|.max list<@> -> @ for {_ORDERED}
        .sum list<@> -> @ for int|uint|double|duration
        url string -> url
        isURL string -> bool
        .getScheme|.getHost|.getHostname|.getPort|.getEscapedPath url -> string
        .getQuery url -> map<string,list<string>>
    """,
    OPTIONALS: f"""
        {_COMPARISONS} int @ -> bool for uint|double
        {_COMPARISONS} uint @ -> bool for int|double
        {_COMPARISONS} double @ -> bool for int|uint
        optional.of|optional.ofNonZeroValue V -> optional<V>
        optional.none -> optional<V>
        .value optional<V> -> V
        .hasValue optional<V> -> bool
        .or optional<V> optional<V> -> optional<V>
        .orValue optional<V> V -> V
        _[?_] @ int -> optional<V> for list<V>|optional<list<V>>
        _[?_] @ K -> optional<V> for map<K,V>|optional<map<K,V>>
        quantity string -> quantity
        isQuantity string -> bool
        sign|.asInteger quantity -> int
        .isInteger quantity -> bool
        .asApproximateFloat quantity -> double
        .isGreaterThan|.isLessThan quantity quantity -> bool
        .compareTo quantity quantity -> int
        .add|.sub quantity @ -> quantity for quantity|int
    """,
    30: """
        .format string list<dyn> -> string
        strings.quote string -> string
        sets.contains|sets.equivalent|sets.intersects list<T> list<T> -> bool
    """,
    31: """
        ip string -> ip
        cidr string -> cidr
        isIP|isCIDR|ip.isCanonical string -> bool
        string @ -> string for ip|cidr
        .family ip -> int
        .isUnspecified|.isLoopback|.isGlobalUnicast ip -> bool
        .isLinkLocalMulticast|.isLinkLocalUnicast ip -> bool
        .containsIP cidr @ -> bool for string|ip
        .containsCIDR cidr @ -> bool for string|cidr
        .ip cidr -> ip
        .masked cidr -> cidr
        .prefixLength cidr -> int
    """,
    32: f"""
        format.{_FORMATS.replace("|", "|format.")} -> format
        format.named string -> optional<format>
        .validate format string -> optional<list<string>>
    """,
    TWO_VARIABLES: """
        @insert map<K,V> K V -> map<K,V>
        @insert map<K,V> map<K,V> -> map<K,V>
        .first|.last list<V> -> optional<V>
        optional.unwrap|.unwrapOpt list<optional<V>> -> list<V>
    """,
    34: """
        semver string -> semver
        semver string bool -> semver
        isSemver string -> bool
        isSemver string bool -> bool
        .isGreaterThan|.isLessThan semver semver -> bool
        .compareTo semver semver -> int
        .major|.minor|.patch semver -> int
    """,
    35: f"""
        .slice list<T> int int -> list<T>
        .flatten list<list<T>> -> list<T>
        .flatten list<dyn> int -> list<dyn>
        .reverse|.distinct list<T> -> list<T>
        .sort list<@> -> list<@> for {_ORDERED}
        .@sortBy list<T> list<@> -> list<T> for {_ORDERED}
        lists.range int -> list<int>
    """,
}


@cache
def overloads() -> dict[str, list[Overload]]:
    """By the function's name, with no dot in front."""
    found = defaultdict(list)
    for minor, lines in _TABLE.items():
        for line in lines.strip().splitlines():
            signature, _, choices = line.partition(" for ")
            names, *words = signature.replace("->", "").split()
            for choice in choices.split("|"):
                *parameters, result = (_type(word.replace("@", choice)) for word in words)
                variables = tuple(Type(name) for name in "TKV" if name in f"{words}{choice}")
                for name in names.split("|"):
                    is_method = name.startswith(".")
                    overload = Overload(is_method, tuple(parameters), result, minor, variables)
                    # The bars of `||` would read as separators in the table.
                    found["_||_" if name == "or" else name.removeprefix(".")].append(overload)
    return dict(found)


def _type(text: str) -> Type:
    """For `map<K,list<V>>`."""
    name, _, inner = text.partition("<")
    if not inner:
        return Type(name)
    parts = inner[:-1].split(",", 1) if name == "map" else [inner[:-1]]
    return Type(name, tuple(map(_type, parts)))
