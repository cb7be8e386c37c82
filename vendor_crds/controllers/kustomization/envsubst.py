"""Flux's `${VAR}` substitution. It looks like bash's, but where they differ this follows Flux."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.files import globs
from vendor_crds.findings import Failure


class Unknown(NamedTuple):
    """A value that only the cluster knows."""

    placeholder: str
    may_be_unset: bool = False


class Expansion(NamedTuple):
    # Has the default, as the best guess, where an Unknown may be unset.
    text: str
    # Has a placeholder for every expression that depends on an Unknown.
    marked: str
    # The variables on which strict mode fails.
    unset: frozenset[str]
    used: frozenset[str]


Lookup = Callable[[str], str | Unknown | None]

# Unlike in bash, all of these mean "if unset or empty".
_DEFAULTS = ("=", ":=", ":-", ":?", ":+")
_LENGTH = "length"

_OPENING = re.compile(r"\$[${]")
_NAME = re.compile(r"\w+")
_OPERATOR = re.compile(r":[-=?+]|[:=]|[,^]{1,2}|/[/#%]?|##?|%%?|")
_WORD = re.compile(r"(?:[^$}]++|\$(?!\{))++")
_OFFSET = re.compile(r"(?:[^$:}]++|\$(?!\{))++")
# Inside an expression, only the two arguments of a replacement know escapes.
_SEARCHED = re.compile(r"(?:\$\$|\\[/\\]|(?!\$\{)[^/])++")
_REPLACEMENT = re.compile(r"(?:\$\$|\\[/\\]|(?!\$\{)[^}])++")
_ESCAPE = re.compile(r"\$(\$)|\\([/\\])")
_COLONS = re.compile(":+")
_SLASHES = re.compile("/+")
_CLOSING = re.compile("}")


class _Expression(NamedTuple):
    name: str
    operator: str
    arguments: list[str | _Expression]


class _Value(NamedTuple):
    text: str
    # Set when the value depends on an Unknown. `text` is then a guess, or the placeholder itself.
    placeholder: str | None = None


def expand(text: str, lookup: Lookup) -> Expansion:
    """Unset variables are empty, as in Flux's lenient mode."""
    evaluator = _Evaluator(lookup)
    values = []
    position = size = 0
    while opening := _OPENING.search(text, position):
        values.append(_Value(text[position : opening.start()]))
        if opening[0] == "$$":
            value, end = _Value("$"), opening.end()
        else:
            parser = _Parser(text, opening.start())
            value, end = evaluator.evaluate(parser.expression()), parser.position
        values.append(value)
        size += opening.start() - position + max(len(value.text), len(value.placeholder or ""))
        _check_size(size)
        position = end
    _check_size(size + len(text) - position)
    values.append(_Value(text[position:]))
    return Expansion(
        "".join(value.text for value in values),
        "".join(value.text if value.placeholder is None else value.placeholder for value in values),
        frozenset(evaluator.unset),
        frozenset(evaluator.used),
    )


def _check_size(size: int) -> None:
    if size > limits.DOWNLOAD_BYTES:
        raise _beyond_limit(f"gives more than {limits.DOWNLOAD_BYTES // limits.MIB} MiB")


def _beyond_limit(what: str) -> Failure:
    return Failure("limit-exceeded", f"substitution {what}", "Simplify the `${...}` expressions.")


class _Parser:
    """Reads the one expression that opens at `start`."""

    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.start = self.position = start

    def expression(self, depth: int = 1) -> _Expression:
        # Each level takes three of Python's stack frames.
        if depth > limits.NESTING_LEVELS // 2:
            raise _beyond_limit(f"is nested deeper than {limits.NESTING_LEVELS // 2} levels")
        self.position += len("${")
        if self._is_at("#"):
            self.position += 1
            expression = _Expression(self._name(), _LENGTH, [])
        else:
            name, operator = self._name(), self._take(_OPERATOR)
            expression = _Expression(name, operator, self._arguments(operator, depth))
        self._take(_CLOSING)
        return expression

    def _name(self) -> str:
        name = self._take(_NAME)
        # Python's \w also takes numerals such as `²`, which Flux does not.
        if not name.isascii() and not all(c.isalpha() or c.isdecimal() or c == "_" for c in name):
            raise self._malformed()
        return name

    def _arguments(self, operator: str, depth: int) -> list[str | _Expression]:
        """Only a default can mix text and expressions. Any other argument is one or the other."""
        arguments = []
        if operator in _DEFAULTS:
            while not self._is_at("}"):
                arguments.append(self._argument(_WORD, depth))
        elif operator == ":":
            if not self.text[self.position : self.position + 1].isascii():
                raise self._malformed()
            arguments.append(self._argument(_OFFSET, depth))
            if not self._is_at("}"):
                self._take(_COLONS)
                arguments.append(self._argument(_WORD, depth))
        elif operator.startswith("/"):
            arguments.append(self._argument(_SEARCHED, depth))
            self._take(_SLASHES)
            if not self._is_at("}"):
                arguments.append(self._argument(_REPLACEMENT, depth))
        elif operator.startswith(("#", "%")):
            arguments.append(self._argument(_WORD, depth))
        return arguments

    def _argument(self, form: re.Pattern[str], depth: int) -> str | _Expression:
        if self._is_at("${"):
            return self.expression(depth + 1)
        text = self._take(form)
        return _ESCAPE.sub(r"\1\2", text) if form in (_SEARCHED, _REPLACEMENT) else text

    def _is_at(self, text: str) -> bool:
        return self.text.startswith(text, self.position)

    def _take(self, form: re.Pattern[str]) -> str:
        match = form.match(self.text, self.position)
        if not match:
            raise self._malformed()
        self.position = match.end()
        return match[0]

    def _malformed(self) -> Failure:
        # The text may be a Secret's, so the quote stops where a default or other data could begin.
        head = re.match(r"\$\{#?\w*[^\w\s]?", self.text[self.start : self.start + 40])
        assert head
        return Failure(
            "build-failed",
            f"Flux cannot parse the expression that starts with `{head[0]}`",
            "Write `${NAME}` or `${NAME:=default}`, or `$${` for a literal `${`.",
        )


class _Evaluator:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.used: set[str] = set()
        self.unset: set[str] = set()
        self.steps = 0

    def evaluate(self, expression: str | _Expression) -> _Value:
        if isinstance(expression, str):
            return _Value(expression)
        name, operator, _ = expression
        # Flux evaluates a default even when it is not needed, so strict mode can fail inside one.
        arguments = [self.evaluate(argument) for argument in expression.arguments]
        value = self.lookup(name)
        self.used.add(name)
        if operator in _DEFAULTS:
            return self._with_default(value, arguments)
        if value is None:
            self.unset.add(name)
        if isinstance(value, Unknown):
            return _Value(value.placeholder, value.placeholder)
        for argument in arguments:
            if argument.placeholder is not None:
                return _Value(argument.placeholder, argument.placeholder)
        try:
            return _Value(self._apply(operator, value or "", [part.text for part in arguments]))
        except UnicodeError:
            cause = f"a substring of `{name}` cuts a character in two, since Flux counts bytes"
            raise Failure("build-failed", cause, "Change the offset or the length.") from None
        except _NegativeLength:
            cause = f"a substring of `{name}` has a negative length, which Flux cannot take"
            raise Failure("build-failed", cause, "Trim the end with `${NAME%?}`.") from None

    def _with_default(self, value: str | Unknown | None, default: list[_Value]) -> _Value:
        if isinstance(value, Unknown) and not value.may_be_unset:
            return _Value(value.placeholder, value.placeholder)
        if isinstance(value, str) and value:
            return _Value(value)
        size = sum(len(part.text) for part in default)
        _check_size(size)
        self._spend(size)
        text = "".join(part.text for part in default)
        if isinstance(value, Unknown):
            return _Value(text, value.placeholder)
        unknown = [part for part in default if part.placeholder is not None]
        for part in unknown:
            if part.text == part.placeholder:
                return part
        return _Value(text, unknown[0].placeholder if unknown else None)

    def _apply(self, operator: str, value: str, arguments: list[str]) -> str:
        if not operator:
            return value
        self._spend(len(value) + sum(map(len, arguments)))
        if operator == _LENGTH:
            return str(len(value.encode()))
        if operator == ":":
            return _substring(value, arguments)
        if operator.startswith("/"):
            result = _replace(operator, value, *arguments)
            self._spend(len(result))
            return result
        if operator.startswith(("#", "%")):
            # Compiling a character of a pattern costs about as much as a hundred comparisons.
            self._spend((len(value) + 100) * len(arguments[0]))
            return _trim(operator, value, arguments[0])
        return _change_case(operator, value)

    def _spend(self, steps: int) -> None:
        """Bounds the work on long values, which a short result can hide."""
        self.steps += steps
        if self.steps > limits.UNPACKED_BYTES:
            raise _beyond_limit("takes too many steps")


class _NegativeLength(Exception):
    pass


def _substring(value: str, arguments: list[str]) -> str:
    matches = [re.fullmatch("([-+]?)0*([0-9]{1,19})", argument) for argument in arguments]
    numbers = [int(match[1] + match[2]) for match in matches if match]
    if len(numbers) < len(arguments) or not all(-(2**63) <= n < 2**63 for n in numbers):
        return value
    data = value.encode()
    start = numbers[0] if numbers[0] >= 0 else max(len(data) + numbers[0], 0)
    end = start + numbers[1] if len(numbers) > 1 else len(data)
    if end < min(start, len(data)):
        raise _NegativeLength
    return data[start:end].decode()


def _replace(operator: str, value: str, old: str, new: str | None = None) -> str:
    """`old` is plain text here, not a pattern."""
    if operator in ("/", "//"):
        count = value.count(old) if operator == "//" else 1
        _check_size(len(value) + count * (len(new or "") - len(old)))
        return value.replace(old, new or "", count)
    # With nothing after the last slash, Flux leaves a prefix or a suffix in place.
    if new is None:
        return value
    if operator == "/#":
        return new + value.removeprefix(old) if value.startswith(old) else value
    return value.removesuffix(old) + new if value.endswith(old) else value


def _trim(operator: str, value: str, pattern: str) -> str:
    if operator.startswith("%"):
        # Flux reverses the pattern letter by letter, which breaks a class such as `[0-9]`.
        return _trim("#" * len(operator), value[::-1], pattern[::-1])[::-1]
    if operator == "#" and set(pattern) == {"*"}:
        return value[1:]  # The shortest match is never the empty one.
    regex = globs.translate(pattern, slashes=True, shortest=operator == "#")
    match = re.match(regex, value) if regex else None
    return value[match.end() :] if match else value


def _change_case(operator: str, value: str) -> str:
    if operator in (",^", "^,"):
        return value
    end = 1 if len(operator) == 1 else len(value)
    # Go maps one letter to one letter, so `ß` never becomes `SS`.
    letters = set(value[:end])
    if operator.startswith(","):
        table = {ord(letter): letter.lower()[0] for letter in letters}
    else:
        table = {ord(letter): letter.upper() for letter in letters if len(letter.upper()) == 1}
    return value[:end].translate(table) + value[end:]
