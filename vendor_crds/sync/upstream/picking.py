"""`path=`: choosing files in an archive or a git directory."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from posixpath import basename, dirname

from vendor_crds.files.kustomizations import MANIFEST_ENDINGS
from vendor_crds.findings import Failure, Finding, some

PICK_FILES = "Choose the CRD files with path=."


def pick(
    names: Collection[str], globs: list[str], top: str = ""
) -> tuple[list[str], list[Finding]]:
    """The names that the globs choose, and a warning for each glob that matches nothing.

    A glob may leave out the archive's `top` folder.
    """
    # macOS packs a `._NAME` file of metadata beside each real one.
    names = sorted(name for name in names if not basename(name).startswith("._"))
    manifests = [name for name in names if name.lower().endswith(MANIFEST_ENDINGS)]
    if not globs and manifests:
        return manifests, []
    matched = {
        glob: [name for name in manifests if _matches(name, glob, top)]
        or [name for name in names if glob in (name, name.removeprefix(top))]
        for glob in globs
    }
    chosen = sorted({name for matches in matched.values() for name in matches})
    if not chosen:
        problem = f"path={','.join(globs)} matches no file" if globs else "it holds no YAML or JSON"
        raise Failure("content-invalid", problem, folder_hint(manifests, top))
    return chosen, [unmatched("path", glob, "file") for glob in globs if not matched[glob]]


def folder_hint(names: Iterable[str], top: str = "") -> str:
    folders = {dirname(name.removeprefix(top)) or "." for name in names}
    likeliest_first = sorted(folders, key=lambda folder: ("crd" not in folder.lower(), folder))
    return (
        f"Folders with YAML or JSON: {some(likeliest_first)}." if folders else "Check the address."
    )


def unmatched(option: str, glob: str, noun: str) -> Finding:
    remedy = "Correct the glob, or remove it."
    return Finding("warning", "glob-unmatched", f"{option}={glob} matches no {noun}", remedy)


def _matches(name: str, glob: str, top: str) -> bool:
    glob = glob.removeprefix("./").strip("/")
    patterns = (glob, f"{glob}/*", glob.replace("**/", ""))
    spellings = (name, name.removeprefix(top))
    return any(fnmatchcase(spelled, pattern) for spelled in spellings for pattern in patterns)
