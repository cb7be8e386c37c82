"""The bounds on untrusted input. docs/security.md lists them for users."""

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
ALIAS_NODES = 1_000_000
SETTINGS_KEY_PARTS = 32
ADDRESS_CHARACTERS = 4096
REDIRECTS = 10
BUILD_SECONDS = 120
BUILD_MEMORY_BYTES = 1024 * MIB
BUILD_OUTPUT_BYTES = 64 * MIB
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


def too_large(what: str, limit: int) -> Failure:
    return Failure(
        "limit-exceeded",
        f"{what} is larger than the limit of {limit // MIB} MiB",
        "Point the source at something smaller that holds the CRDs.",
    )
