"""`vendor-crds.toml`: the decisions that have no kustomization to live in."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Failure, located
from vendor_crds.kube.values import Json, JsonObject
from vendor_crds.options import Option, Options, list_option, suggestion

SETTINGS_NAME = "vendor-crds.toml"

_FLEET = re.compile(r"(?:https?://|ssh://[\w.-]++@|[\w.-]++@)[^\s?#@]++(?:\?ref=[^\s?#&]++)?")
_DECISIONS = ("allow-removal", "accept")
_TOP_KEYS = ("exclude", "fleet", "clusters", *_DECISIONS)
_CLUSTER_KEYS = ("path", "kube-version", "flux-version", "substitute", *_DECISIONS)


class ClusterSettings(NamedTuple):
    # Relative to the repository. None leaves the root to be found.
    path: str | None = None
    kube_version: str = ""
    # The minor release.
    flux_version: str = ""
    substitute: Mapping[str, str] = MappingProxyType({})
    options: Options = Options()
    # At the base of a change: those of `substitute` that were taken from the head.
    new_stand_ins: frozenset[str] = frozenset()


class Settings(NamedTuple):
    file: Path
    exclude: tuple[str, ...] = ()
    options: Options = Options()
    clusters: Mapping[str, ClusterSettings] = MappingProxyType({})
    # The address of the repository that defines the clusters, if that is not this one.
    fleet: str = ""

    def cluster(self, name: str) -> ClusterSettings:
        return self.clusters.get(name, ClusterSettings())

    def options_for(self, cluster: str) -> Options:
        return Options((*self.options.given, *self.cluster(cluster).options.given))

    def exclusion(self) -> Callable[[str], bool]:
        """A test of whether `exclude` covers a file, by its name relative to the repository."""
        if not self.exclude:
            return lambda name: False
        from vendor_crds.files.exclusion import exclusion

        return exclusion(self.exclude, f"`exclude` in {SETTINGS_NAME}")


def read_settings(tree: Tree, root: Path) -> Settings:
    file = root / SETTINGS_NAME
    data = None if file.is_symlink() else tree.read(file)
    if data is None:
        return Settings(file)
    with located(file):
        return _Reader(file, data).settings()


class _Reader:
    def __init__(self, file: Path, data: bytes) -> None:
        self._file = file
        try:
            self._text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            cause, remedy = "this line is not UTF-8", "Save the file as UTF-8."
            raise Failure("settings-invalid", cause, remedy, line=line) from None

    def settings(self) -> Settings:
        import tomllib

        self._require_short_keys()
        try:
            top = tomllib.loads(self._text)
        except (ValueError, RecursionError) as error:
            place = re.search(r"at line (\d+)", str(error))
            remedy = 'Correct it. Text takes straight quotes, as in `path = "clusters/prod"`.'
            line = int(place[1]) if place else None
            raise Failure(
                "settings-invalid", f"not valid TOML: {error}", remedy, line=line
            ) from None
        self._require_known(top, _TOP_KEYS)
        tables = self._table(top, "clusters", "[clusters.prod]")
        clusters = {
            name: self._cluster(self._table(tables, name, f"[clusters.{name}]")) for name in tables
        }
        return Settings(
            self._file, self._exclude(top), self._options(top), clusters, self._fleet(top)
        )

    def _require_short_keys(self) -> None:
        """tomllib takes time and memory by the square of a dotted key's length."""
        part = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
        if found := re.search(f"(?:{part}){{{limits.SETTINGS_KEY_PARTS}}}", self._text):
            cause = f"a dotted key has more than the limit of {limits.SETTINGS_KEY_PARTS} parts"
            line = self._text.count("\n", 0, found.start()) + 1
            raise Failure("limit-exceeded", cause, "No setting has; remove it.", line=line)

    def _exclude(self, top: JsonObject) -> tuple[str, ...]:
        patterns = self._texts(top, "exclude")
        for pattern in patterns:
            if pattern.rstrip() == "!" or pattern.replace("\\\\", "").endswith("\\"):
                cause = f"`exclude` is not valid: `{pattern}` is cut short"
                raise self._invalid("exclude", cause, "Write patterns as in .gitignore.")
        return patterns

    def _fleet(self, top: JsonObject) -> str:
        example = "https://git.example.org/acme/fleet?ref=main"
        address = self._string(top, "fleet", example).strip()
        if "fleet" in top and not _FLEET.fullmatch(address):
            cause = "`fleet` is no address of a git repository, with at most a `?ref=`"
            raise self._invalid(
                "fleet", cause, f'Write it like `fleet = "{example}"`, with no password.'
            )
        return address

    def _cluster(self, table: JsonObject) -> ClusterSettings:
        self._require_known(table, _CLUSTER_KEYS)
        path = None
        if "path" in table:
            path = posixpath.normpath(self._string(table, "path", "clusters/prod").lstrip("/"))
            if path.partition("/")[0] == "..":
                cause = "`path` leads out of the repository"
                raise self._invalid("path", cause, "Give a folder inside it.")
        variables = self._table(table, "substitute", 'substitute = { DOMAIN = "example.org" }')
        return ClusterSettings(
            "" if path == "." else path,
            self._version(table, "kube-version", "Kubernetes", "1.34"),
            ".".join(self._version(table, "flux-version", "Flux", "2.8").split(".")[:2]),
            {name: self._string(variables, name, "VALUE") for name in variables},
            self._options(table),
        )

    def _version(self, table: JsonObject, key: str, project: str, example: str) -> str:
        version = self._string(table, key, example)
        pattern = rf"v?{example[0]}\.[0-9]{{1,3}}(\.[0-9]{{1,3}})?"
        if key in table and not re.fullmatch(pattern, version):
            cause = f"`{version}` is no version of {project}"
            raise self._invalid(key, cause, f'Write it like `{key} = "{example}"`.')
        return version.removeprefix("v")

    def _options(self, table: JsonObject) -> Options:
        given: list[Option] = []
        for key in _DECISIONS:
            values = self._texts(table, key)
            try:
                given += [list_option(key, values)] if values else []
            except Failure as failure:
                raise self._invalid(key, failure.finding.cause, failure.finding.remedy) from None
        return Options(tuple(given))

    def _require_known(self, table: JsonObject, known: tuple[str, ...]) -> None:
        for key in table:
            if key in known:
                continue
            remedy = suggestion(key, known)
            if key in _TOP_KEYS:
                remedy = "Move it above the first table."
            elif key in _CLUSTER_KEYS:
                remedy = "Move it into a table such as `[clusters.prod]`."
            raise self._invalid(key, f"unknown key `{key}`", remedy)

    def _table(self, table: JsonObject, key: str, example: str) -> JsonObject:
        value: Json = table.get(key, {})
        if not isinstance(value, dict):
            raise self._invalid(key, f"`{key}` must be a table", f"Write it like `{example}`.")
        return value

    def _string(self, table: JsonObject, key: str, example: str) -> str:
        value: Json = table.get(key, "")
        if not isinstance(value, str):
            remedy = f'Put it in quotes, like `{key} = "{example}"`.'
            raise self._invalid(key, f"`{key}` must be text", remedy)
        return value

    def _texts(self, table: JsonObject, key: str) -> tuple[str, ...]:
        values: Json = table.get(key, [])
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            remedy = f'Write it like `{key} = ["ONE", "ANOTHER"]`.'
            raise self._invalid(key, f"`{key}` must be a list of texts", remedy)
        return tuple(values)

    def _invalid(self, key: str, cause: str, remedy: str) -> Failure:
        """tomllib keeps no positions, so the line is the first one that sets this key."""
        setting = re.compile(rf"""(?:^|[\s\[{{,."']){re.escape(key)}["']?\s*[=\].]""")
        lines = enumerate(self._text.split("\n"), 1)
        found = (number for number, text in lines if setting.search(text.partition("#")[0]))
        return Failure("settings-invalid", cause, remedy, line=next(found, None))
