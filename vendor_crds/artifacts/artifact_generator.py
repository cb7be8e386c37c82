"""What an ArtifactGenerator puts together from its sources, by the rules of source-watcher."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from vendor_crds import limits
from vendor_crds.artifacts.artifact import Artifact, File, join
from vendor_crds.artifacts.sourceignore import without_default_exclusions
from vendor_crds.fetch.unpack import Budget, Link, unpack
from vendor_crds.files import globs
from vendor_crds.files.trees import Tree
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, JsonObject, list_at, merged, text_at, texts_at

_FIELDS = {"from", "to", "exclude", "strategy"}
_STRATEGIES = ("Overwrite", "Merge", "Extract")
_TARBALLS = (".tar.gz", ".tgz")
_WILDCARD = re.compile(r"[*?\[\]]")
# The API's own bound on `from` and `to`.
_PATH_LENGTH = 1024
_BRACE_ALTERNATIVES = 256


def generate(artifact_spec: JsonObject, sources: Mapping[str, Artifact]) -> Artifact:
    """One item of `spec.artifacts`. `sources` has the artifact of each alias."""
    operations = list_at(artifact_spec, "copy")
    if not operations:
        raise Failure("build-failed", "an artifact has no `copy` list", "Add one.")
    output = _Output()
    for operation in operations:
        try:
            _Copy(operation, sources, output).run()
        except Failure as failure:
            finding = failure.finding
            # What is wrong with a tarball or a YAML file stops the controller too.
            is_bad_file = finding.rule in ("content-invalid", "path-unsafe") or isinstance(
                failure, yamlio.YamlError
            )
            raise Failure(
                "build-failed" if is_bad_file else finding.rule,
                f"cannot copy `{text_at(operation, 'from')}`: {finding.cause}",
                "Correct the file, or leave it out." if is_bad_file else finding.remedy,
            ) from None
    return without_default_exclusions(Artifact(output.files))


def _refused(cause: str) -> Failure:
    return Failure("build-failed", cause, "Correct the ArtifactGenerator's `copy` list.")


def _not_followed(what: str) -> Failure:
    remedy = "Do without it, or accept the gap in vendor-crds.toml."
    return Failure("not-built", f"vendor-crds cannot follow {what}", remedy)


class _MemoryTree(Tree):
    """One file that exists nowhere else: a merged or an extracted one."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self.content = content

    def read(self, path: Path) -> bytes | None:
        return self.content if self.is_file(path) else None

    def is_file(self, path: Path) -> bool:
        return path == self.path

    def walk(self, folder: Path) -> list[Path]:
        return [self.path] if folder in self.path.parents else []


class _Output:
    """The artifact so far. Like a disk, it has no file and folder of the same name."""

    def __init__(self) -> None:
        self.files: dict[str, File] = {}
        self.folders = {""}
        # How each file is named in a message.
        self.origins: dict[str, str] = {}
        self.budget = Budget()

    def add_folder(self, name: str) -> None:
        if name.startswith("/") or name.partition("/")[0] == "..":
            raise _refused("`to` leads out of the artifact")
        while name not in self.folders:
            if name in self.files:
                raise _refused(f"`{name}` is a file in the artifact, and cannot become a folder")
            self.folders.add(name)
            name = posixpath.dirname(name)

    def add(self, name: str, file: File, origin: str) -> None:
        if name in self.folders or name == "..":
            raise _refused(f"`{name}` is a folder, and cannot become a file")
        self.add_folder(posixpath.dirname(name))
        self.files[name] = file
        self.origins[name] = origin
        if len(self.files) > limits.ARCHIVE_MEMBERS:
            cause = f"the artifact has more than the limit of {limits.ARCHIVE_MEMBERS:,} files"
            raise Failure("limit-exceeded", cause, "Copy fewer files.")

    def create(self, name: str, content: bytes, origin: str, *made_from: File) -> None:
        path = Path("/", name)
        self.add(name, File(_MemoryTree(path, content), path, origin, made_from), origin)


class _Copy:
    """One item of `copy`."""

    def __init__(self, operation: Json, sources: Mapping[str, Artifact], output: _Output) -> None:
        source, target = text_at(operation, "from"), text_at(operation, "to")
        if not re.match("@[^/]+/", source) or not target.startswith("@artifact/"):
            raise _refused("`from` must start with `@ALIAS/`, and `to` with `@artifact/`")
        if max(len(source), len(target)) > _PATH_LENGTH:
            raise _refused(f"`from` or `to` is longer than {_PATH_LENGTH} characters")
        if unknown := sorted(map(str, operation.keys() - _FIELDS)):
            raise _not_followed(f"the field `{unknown[0]}`")
        self.strategy = text_at(operation, "strategy") or "Overwrite"
        if self.strategy not in _STRATEGIES:
            raise _not_followed(f"the strategy `{self.strategy}`")
        self.alias, _, self.pattern = source[1:].partition("/")
        if self.alias not in sources:
            raise _refused(f"no source has the alias `{self.alias}`")
        self.source = sources[self.alias]
        self.target = join("", target.removeprefix("@artifact/"))
        self.target_is_folder = target.endswith("/")
        self.excludes = [(text, _doublestar(text)) for text in texts_at(operation, "exclude")]
        self.output = output

    def run(self) -> None:
        name = join("", self.pattern)
        if _WILDCARD.search(self.pattern):
            self._copy_matches()
        elif name in self.source.files:
            self._copy_named_file(name)
        elif name and not self.source.is_folder(name):
            raise _refused("the source has no such file or folder")
        elif self.strategy == "Extract":
            raise _refused("`Extract` takes a tarball, not a folder")
        else:
            # As with `cp -r`, the folder itself lands in the target, whatever slashes are written.
            self._copy_folder(name, join(self.target, posixpath.basename(name)), base=name)

    def _copy_named_file(self, name: str) -> None:
        if self._is_excluded(name, ""):
            return
        if self.strategy == "Extract":
            if not name.lower().endswith(_TARBALLS):
                raise _refused("`Extract` takes a file that ends in .tar.gz or .tgz")
            self._extract(name)
        elif self.target_is_folder or self.target in self.output.folders:
            self._copy_file(name, join(self.target, posixpath.basename(name)))
        else:
            self._copy_file(name, self.target)

    def _copy_matches(self) -> None:
        matches = self._matches()
        if not matches:
            raise _refused("nothing in the source matches")
        base = posixpath.dirname(_WILDCARD.split(join("", self.pattern))[0])
        matches = [name for name in matches if not self._is_excluded(name, base)]
        if not matches:
            raise _refused("every match is excluded")
        # Only `FOLDER/**` drops the folder's name. Other patterns keep each match's whole path.
        dropped = self.pattern.removesuffix("**") if self.pattern.endswith("/**") else ""
        for name in matches:
            target = join(self.target, name.removeprefix(dropped))
            if self.strategy == "Extract":
                if name.lower().endswith(_TARBALLS):
                    self._extract(name)
            elif name in self.source.files:
                self._copy_file(name, target)
            else:
                self._copy_folder(name, target, base)

    def _matches(self) -> list[str]:
        """Files and folders. Except with `Extract`, `**` is only `*` here, and `{` is a letter."""
        # Go finds nothing for `./apps/*`, but does for `./*`.
        pattern = re.sub(r"^\./(?=[^/]*[*?\[])", "", self.pattern)
        regex = _doublestar(pattern) if self.strategy == "Extract" else _one_level_each(pattern)
        start = posixpath.dirname(re.split(r"[*?\[{\\]", pattern)[0])
        entries = {entry for name in self.source.below(start) for entry in _descent("", name)}
        matches = [entry for entry in entries if regex.fullmatch(f"{entry}/")]
        return sorted(matches, key=lambda name: (name.split("/")[:-1], name))

    def _is_excluded(self, name: str, base: str) -> bool:
        """A pattern can start at the source's top, or at `base`. One with no slash, anywhere."""
        for text, regex in self.excludes:
            spellings = [name, name.removeprefix(f"{base}/")]
            if "/" not in text:
                spellings.append(posixpath.basename(name))
            if any(regex.fullmatch(f"{spelling}/") for spelling in spellings):
                return True
        return False

    def _copy_folder(self, folder: str, target: str, base: str) -> None:
        """The files in a folder overwrite, even with the strategy `Merge`."""
        self.output.add_folder(target)
        for name in self.source.below(folder):
            if not any(self._is_excluded(entry, base) for entry in _descent(folder, name)):
                destination = join(target, name.removeprefix(f"{folder}/"))
                self.output.add(destination, self.source.files[name], self._origin(name))

    def _copy_file(self, name: str, target: str) -> None:
        file, origin = self.source.files[name], self._origin(name)
        if self.strategy != "Merge" or target not in self.output.files:
            self.output.add(target, file, origin)
            return
        earlier = self.output.files[target]
        content = yamlio.dump(merged(_values(earlier), _values(file)))
        self.output.budget.spend(len(content))
        origin = f"{self.output.origins[target]} merged with {origin}"
        self.output.create(target, content, origin, earlier, file)

    def _extract(self, name: str) -> None:
        data = self.source.read(name) or b""
        if not data.startswith(b"\x1f\x8b"):
            raise _refused(f"`{name}` is no gzip file")
        self.output.add_folder(self.target)
        for member, content in unpack(data, self.output.budget).members.items():
            if isinstance(content, Link):
                raise _not_followed(f"the link `{member}` in `{name}`")
            origin = f"{member} in {self._origin(name)}"
            self.output.create(join(self.target, member), content, origin, self.source.files[name])

    def _origin(self, name: str) -> str:
        return self.source.files[name].address or f"@{self.alias}/{name}"


def _descent(folder: str, name: str) -> Iterator[str]:
    """A file, and each of its folders that lies below `folder`."""
    while name != folder:
        yield name
        name = name.rpartition("/")[0]


def _values(file: File) -> JsonObject:
    """All the documents of a file, merged as Helm merges values."""
    values: JsonObject = {}
    for document in yamlio.split(file.tree.read(file.path) or b""):
        value = yamlio.load(document, repeats=True, yaml_1_1=True)
        if not isinstance(value, dict | None):
            raise _refused(f"`Merge` takes YAML mappings, and `{file.path.name}` is none")
        values = merged(values, value or {})
    return values


# The regular expressions below match a whole name with a slash added at its end.


def _one_level_each(pattern: str) -> re.Pattern[str]:
    parts = [globs.translate(part) for part in pattern.split("/")]
    if None in parts:
        raise _refused("the pattern is malformed")
    return re.compile("".join(f"{part}/" for part in parts))


def _doublestar(pattern: str) -> re.Pattern[str]:
    """The dialect of Go's doublestar library, which adds `**`, `{a,b}` and `[!a]`."""
    alternatives = []
    for alternative in _without_braces(pattern):
        runs = [""]
        for part in alternative.split("/"):
            translated = globs.translate(re.sub(r"(?<!\\)\[!", "[^", part))
            if translated is None:
                raise _not_followed(f"the pattern `{pattern}`")
            if part == "**":
                runs.append("")
            else:
                runs[-1] += f"{translated}/"
        alternatives.append(globs.with_gaps(runs, "(?:[^/]*+/)"))
    return re.compile("|".join(alternatives))


def _without_braces(pattern: str) -> list[str]:
    """`a.{yml,yaml}` gives `a.yml` and `a.yaml`."""
    has_escapes = re.search(r"\\[{},]|\[[^\]\[]*[{},]", pattern)
    if len(pattern) > _PATH_LENGTH or has_escapes:
        raise _not_followed(f"the pattern `{pattern[:60]}`")
    pending, done = [pattern], []
    while pending:
        text = pending.pop()
        if innermost := re.search(r"\{([^{}]*)\}", text):
            before, after = text[: innermost.start()], text[innermost.end() :]
            pending += [before + choice + after for choice in innermost[1].split(",")]
        else:
            done.append(text)
        if ("{" in text and not innermost) or len(pending) + len(done) > _BRACE_ALTERNATIVES:
            raise _not_followed(f"the pattern `{pattern[:60]}`")
    return done
