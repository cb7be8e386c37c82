"""The bounds on untrusted input. docs/security.md lists them for users."""

from collections.abc import Iterator
from contextlib import contextmanager

from vendor_crds.findings import Failure

MIB = 1024 * 1024

DOWNLOAD_BYTES = 64 * MIB
HELM_INDEX_BYTES = 256 * MIB
UNPACKED_BYTES = 256 * MIB
ARCHIVE_MEMBERS = 200_000
NESTING_LEVELS = 200
DOCUMENT_VALUES = 3_000_000
# In all the files that are picked from one download.
DOWNLOAD_VALUES = 10_000_000
OBJECTS = 50_000
# In one YAML stream, counting empty ones.
DOCUMENTS = 200_000
# What the defaults of a schema may add to one object: at most, at least, and for each value in it.
DEFAULTED_VALUES = 100_000
DEFAULTED_VALUES_AT_LEAST = 2_000
DEFAULTED_VALUES_FOR_EACH = 100
# `map(string, list(int))` has four parts.
CEL_TYPE_PARTS = 1_000
# Judging objects and defaults in one run: to start with, and more for each value that is judged.
# Callers weigh their work so that a step takes about half a microsecond.
JUDGING_STEPS = 15_000_000
# Gateway API, which is rich in CEL rules, takes up to 360 for each value of its examples.
JUDGING_STEPS_FOR_EACH = 1_000
# Of RE2's programs, for all the patterns of one run.
PATTERN_INSTRUCTIONS = 10_000_000
ALIAS_NODES = 1_000_000
SETTINGS_KEY_PARTS = 32
ADDRESS_CHARACTERS = 4096
REDIRECTS = 10
# For the package of a program, which is far larger than a manifest.
PROGRAM_BYTES = 512 * MIB
PROGRAM_SECONDS = 600
# For one run of Kustomize or Helm: to start with, and more for each MiB of its input. Kustomize
# takes about 1.3 s and 40 MiB for each MiB of CRDs.
BUILD_SECONDS = 120
BUILD_SECONDS_FOR_EACH = 10
BUILD_MEMORY_BYTES = 1024 * MIB
BUILD_MEMORY_BYTES_FOR_EACH = 128 * MIB
BUILD_OUTPUT_BYTES = 64 * MIB
BUILD_OUTPUT_BYTES_FOR_EACH = 4 * MIB
# In one build, counting a base each time that it is used.
KUSTOMIZATIONS = 5_000
# How often the `copy` operations of JSON patches may multiply a value.
PATCH_COPIES = 10_000
CLUSTER_OBJECTS = 100_000
# Flux Kustomizations, HelmReleases and their kin in one cluster, and how deep they may nest.
OWNERS = 20_000
OWNER_LEVELS = 20
# Matching `exclude`, or one source's `.sourceignore`: to start with, and more for each file.
IGNORE_STEPS = 5_000_000
IGNORE_STEPS_FOR_EACH = 100
RETRY_AFTER_SECONDS = 60


class OurLimit(Failure):
    """A limit on what this machine spends or downloads. It says nothing of what Flux can build."""


class Allowance:
    """Work that a whole run may do. Outside of `one_run` it has no end."""

    def __init__(self, amount: int, cause: str, remedy: str) -> None:
        self.amount = amount
        self.left = float("inf")
        self._cause, self._remedy = cause, remedy

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise Failure("limit-exceeded", self._cause, self._remedy)


judging = Allowance(
    JUDGING_STEPS,
    f"judging takes more than the limit of {JUDGING_STEPS:,} steps in a run, "
    f"plus {JUDGING_STEPS_FOR_EACH:,} for each value",
    "Look in the CRD for a costly CEL rule, or a very long `required`, `enum`, `anyOf` or `oneOf`.",
)
compiling = Allowance(
    PATTERN_INSTRUCTIONS,
    f"the patterns compile to more than the limit of {PATTERN_INSTRUCTIONS:,} instructions",
    r"Look for a large class that is repeated, as in `\pL{1,1000}`, and use `maxLength` instead.",
)


@contextmanager
def one_run() -> Iterator[None]:
    for allowance in (judging, compiling):
        allowance.left = allowance.amount
    try:
        yield
    finally:
        judging.left = compiling.left = float("inf")


def too_large(what: str, limit: int) -> Failure:
    return OurLimit(
        "limit-exceeded",
        f"{what} is larger than the limit of {limit // MIB} MiB",
        "Point the source at something smaller that holds the CRDs.",
    )
