"""Long, repetitive text must not make a regular expression take quadratic or exponential time."""

import time
from contextlib import suppress

import pytest

from vendor_crds import versions
from vendor_crds.artifacts import remotes
from vendor_crds.audit import charts
from vendor_crds.fetch import registry
from vendor_crds.fetch.address import parse_address
from vendor_crds.fetch.network import redacted
from vendor_crds.findings import Failure
from vendor_crds.kustomize import building, secret_values
from vendor_crds.renovate import json5, renovate_config
from vendor_crds.sources import comments
from vendor_crds.validation import formats
from vendor_crds.validation.cel import literals

MANY = 100_000


def seconds(function, text):
    started = time.process_time()
    with suppress(Failure, renovate_config.CannotTell):
        function(text)
    return time.process_time() - started


def glob(pattern):
    return renovate_config._glob(pattern, "a/" * 12 + "kustomization.yaml")


CASES = {
    "version": (versions.number_in, "1" * MANY),
    "long-address": (parse_address, f"https://a.example/{'1' * MANY}/a.yaml"),
    "prereleases": (parse_address, f"https://a.example/1.0{'-rc.1' * 40}!/a.yaml"),
    "redaction": (redacted, "://" * MANY),
    "next-page": (registry._NEXT_PAGE.search, "<" * MANY + "<?>" * MANY),
    "double": (literals._DOUBLE.fullmatch, "1" * MANY + "!"),
    "chart-role": (charts._ROLE.search, "-crds" * MANY + "!"),
    "json5": (lambda text: json5.add(text, ["b"], 1), f"{{a: 1{'/**/' * 40}}}"),
    "options": (comments._MISSPELT_OPTIONS.match, f"vendor-crds{' ' * MANY}!"),
    "preset": (renovate_config._PRESET_FILE.fullmatch, "/" * MANY + "!"),
    "braces": (glob, "{a,b}" * 40),
    "stars": (glob, "**/" * 40 + "b"),
    "quoted-patch": (secret_values._QUOTED_PATCH.match, '[patch: "' * MANY),
    "scratch-copy-path": (building._COPY_PATH.search, "a" * MANY),
    "remote": (remotes.repository_name, f"a{'/' * MANY}\n!"),
}


@pytest.mark.parametrize(("function", "text"), CASES.values(), ids=CASES)
def test_repetitive_text(function, text):
    assert seconds(function, text) < 1


@pytest.mark.parametrize("name", formats._CHECKS)
def test_string_formats(name):
    for unit in ("1", "0", " ", "a.", "<", "/"):
        for end in ("!", "s"):
            assert seconds(formats.check_for(name), unit * MANY + end) < 1, (unit, end)


def test_a_duration_of_a_million_digits_is_invalid():
    assert formats.duration_nanos("9" * 1_100_000 + "h") is None
