"""`python -m vendor_crds.programs [NAME[=MINOR]]...` installs ahead of time, as for an image."""

from __future__ import annotations

import sys

from vendor_crds.exiting import exit_with
from vendor_crds.findings import Failure
from vendor_crds.programs.answers import standalone_programs
from vendor_crds.programs.program import ETCD, FLUX, HELM, KUBE_APISERVER, KUSTOMIZE

_BY_NAME = {program.name: program for program in (KUSTOMIZE, HELM, FLUX, ETCD, KUBE_APISERVER)}


def main(words: list[str]) -> int:
    try:
        with standalone_programs() as programs:
            for word in words or _BY_NAME:
                name, _, version = word.partition("=")
                if name not in _BY_NAME:
                    remedy = f"Use one of: {', '.join(_BY_NAME)}."
                    raise Failure("usage", f"there is no program `{name}`", remedy)
                print(programs.locate(_BY_NAME[name], version))
    except Failure as failure:
        print(failure.finding.cause, failure.finding.remedy, sep="\n", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    exit_with(main(sys.argv[1:]))
