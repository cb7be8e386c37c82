"""The command line's grammar."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from vendor_crds import __version__
from vendor_crds.report.output import FORMATS

Parser = argparse.ArgumentParser

_CRDS = "a kustomization, or a file or folder of CRDs (default: the current folder)"
_KUSTOMIZATIONS = "a kustomization, or a folder to search (default: the current folder)"


def _positive(kind: type[int] | type[float]) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            if 0 < kind(text) <= 86_400:
                return kind(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"`{text}` is not a number above 0 and up to 86400")

    return convert


def _flag(parser: Parser, name: str, description: str) -> None:
    parser.add_argument(name, action="store_true", help=description)


def _paths(parser: Parser, description: str = _KUSTOMIZATIONS) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=description)


def _timeout(parser: Parser, description: str) -> None:
    description += " (default: 60)"
    parser.add_argument(
        "--timeout", type=_positive(float), default=60, metavar="SECONDS", help=description
    )


def _network(parser: Parser) -> None:
    parser.add_argument(
        "--mirror",
        dest="mirrors",
        action="append",
        default=[],
        metavar="PREFIX=REPLACEMENT",
        help="rewrite outgoing addresses; repeatable, and added to VENDOR_CRDS_MIRRORS",
    )
    _timeout(parser, "the deadline of each attempt")
    parser.add_argument(
        "--jobs",
        type=_positive(int),
        default=16,
        metavar="N",
        help="downloads, and builds, at once (default: 16)",
    )


def _building(parser: Parser) -> None:
    parser.add_argument("--cluster", metavar="NAME", help="only this cluster (default: all)")
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="RULE:GLOB",
        help="accept a finding for this run; repeatable",
    )
    _flag(parser, "--offline", "use the cache alone")
    _network(parser)


def _writing(parser: Parser) -> None:
    _flag(parser, "--dry-run", "fetch and verify, but write nothing")
    _flag(parser, "--commit", "commit the kustomizations and the vendored files")
    _flag(parser, "--push", "commit, then push to the branch of the same name")
    _flag(parser, "--signoff", "add a Signed-off-by line to the commit")
    _flag(
        parser, "--force", "overwrite vendored files that were edited, or that nothing vouches for"
    )
    _flag(parser, "--accept-upstream", "accept other bytes at an address that is pinned")
    _flag(parser, "--allow-removal", "let CRDs leave a kustomization, for this run")
    _network(parser)


def _sync(parser: Parser) -> None:
    _paths(parser)
    _flag(parser, "--refresh", "fetch every source again, and move floating refs")
    _writing(parser)


def _check(parser: Parser) -> None:
    _paths(parser)
    _flag(parser, "--staged", "judge git's index instead of the files on disk")
    _flag(parser, "--online", "also compare the locks with upstream")
    _network(parser)


def _add(parser: Parser) -> None:
    parser.add_argument("address", metavar="ADDRESS", help="a file, archive, git folder or chart")
    parser.add_argument("options", nargs="*", metavar="OPTION", help="such as only=crds or split")
    parser.add_argument(
        "--to",
        metavar="PATH",
        help="a kustomization or its folder, created if need be (default: the one with sources)",
    )
    _writing(parser)


def _adopt(parser: Parser) -> None:
    _paths(parser)
    _flag(parser, "--keep-going", "leave the entries that cannot be downloaded, and adopt the rest")
    _writing(parser)


def _init(parser: Parser) -> None:
    parser.add_argument(
        "--from",
        dest="origin",
        metavar="OWNER/REPO@REF",
        help="where vendor-crds is on GitHub (default: where it was installed from)",
    )
    parser.add_argument(
        "--forge",
        choices=("github", "forgejo", "gitea", "gitlab"),
        help="where this repository is hosted (default: told from its remote and files)",
    )


def _diff(parser: Parser) -> None:
    parser.add_argument(
        "--base", metavar="REV", help="judge the merge into this revision (default: HEAD)"
    )
    parser.add_argument(
        "--old", metavar="PATH", help="the old CRDs: a file, folder or kustomization"
    )
    parser.add_argument("--new", metavar="PATH", help="the new CRDs, to go with --old")
    parser.add_argument(
        "--manifests",
        action="append",
        default=[],
        metavar="PATH",
        help="the manifests to judge; repeatable (default: the repository)",
    )
    _flag(parser, "--allow-removal", "make a CRD that is removed or moved a warning")
    _flag(parser, "--fix", "move your manifests to an API version that is served, and judge again")
    parser.add_argument(
        "--strict",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="also fail when the verdict is unknown (default: do)",
    )
    _building(parser)


def _validate(parser: Parser) -> None:
    _paths(parser, "a manifest, or a folder to search (default: the current folder)")
    parser.add_argument(
        "--crds",
        action="append",
        default=[],
        metavar="PATH",
        help="a file, folder or kustomization of CRDs; repeatable (default: the repository's)",
    )
    _building(parser)


def _audit(parser: Parser) -> None:
    _paths(parser)
    _flag(parser, "--fix", "add the patch that protects the CRDs to their kustomization")
    _building(parser)


def _apply(parser: Parser) -> None:
    _paths(parser, _CRDS)
    parser.add_argument("--context", metavar="NAME", help="the kubeconfig context to use")
    _flag(parser, "--dry-run", "ask the API server, but change nothing")
    _flag(parser, "--force-conflicts", "take over fields that another manager owns")
    _timeout(parser, "the deadline of each step")


def _export(parser: Parser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where to write the chart")
    _paths(parser, _CRDS)
    parser.add_argument("--name", help="the chart's name (default: the folder's)")
    parser.add_argument(
        "--chart-version",
        metavar="VERSION",
        help="the chart's version (default: as before, or 0.1.0)",
    )


def _demo(parser: Parser) -> None:
    parser.add_argument(
        "folder", nargs="?", metavar="DIR", help="keep the repository here (default: throw it away)"
    )


COMMANDS: dict[str, tuple[str, Callable[[Parser], None]]] = {
    "sync": ("fetch what changed, verify it, and write files, locks and entries", _sync),
    "check": ("say, offline, whether the vendored files match the pins", _check),
    "list": ("show each source with its version, state and CRDs", _paths),
    "add": ("declare a source, then sync it", _add),
    "adopt": ("turn live remote entries into vendored sources", _adopt),
    "init": ("set up the workflows, Renovate and pre-commit", _init),
    "diff": ("say whether a change is safe for each cluster's CRDs and their objects", _diff),
    "validate": ("say whether the API server would accept the manifests", _validate),
    "audit": ("say who owns each CRD, and which settings endanger it", _audit),
    "build": ("print the objects that a cluster receives", _building),
    "apply": ("apply the CRDs to a cluster, and wait until they are usable", _apply),
    "export": ("write the CRDs as a CRD-only Helm chart", _export),
    "demo": ("play the whole loop on a built-in upstream, with no network", _demo),
}


_JOBS = {
    "Judge a Flux repository": ("diff", "validate", "audit", "build"),
    "Vendor CRDs": ("add", "adopt", "sync", "check", "list"),
    "Deliver them without Flux": ("apply", "export"),
    "Get started": ("init", "demo"),
}


def _overview() -> str:
    sections = (
        "\n".join([f"{job}:", *(f"  {name:<9} {COMMANDS[name][0]}" for name in names)])
        for job, names in _JOBS.items()
    )
    about = (
        "Say what a change does to a Flux cluster's CRDs, and vendor those that must come first."
    )
    return "\n\n".join([about, *sections])


def parse(argv: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="vendor-crds",
        description=_overview(),
        epilog="Start with `vendor-crds diff` in a Flux repository.\n"
        "`vendor-crds init` automates it, and `vendor-crds adopt` vendors your remote entries.\n"
        "Exit status: 0 done, 1 an error was found, 2 the job could not be done.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"vendor-crds {__version__}")
    commands = parser.add_subparsers(
        dest="command",
        required=True,
        metavar="COMMAND",
        help="one of the above; each has its own --help",
    )
    for name, (summary, define) in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, description=description, allow_abbrev=False)
        if argv[:1] == [name]:
            define(command)
            command.add_argument(
                "--format", choices=FORMATS, default="text", help="(default: text)"
            )
            _flag(command, "--verbose", "show every notice")
            return command.parse_intermixed_args(argv[1:], argparse.Namespace(command=name))
    if not argv:
        parser.exit(2, parser.format_help())
    return parser.parse_args(argv)
