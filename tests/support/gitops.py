"""A repository that Flux applies, and a PATH that holds only the programs a test chooses."""

import shlex
import shutil

from tests.support import needs, samples

ROOT = "clusters/test"
OWN_SOURCE = {"kind": "GitRepository", "name": "flux-system"}


def kustomization(name, path, **spec):
    """A Flux Kustomization."""
    usual = {"interval": "1h", "path": f"./{path}", "prune": True, "sourceRef": OWN_SOURCE}
    return samples.flux_object("Kustomization", name, usual | spec)


def git_source(name, url, tag="v1.0.0"):
    return samples.flux_object("GitRepository", name, {"url": url, "ref": {"tag": tag}})


def root_files():
    """What `flux bootstrap` leaves: a Kustomization that applies its own folder."""
    source = git_source("flux-system", "https://git.example/fleet")
    return {f"{ROOT}/sync.yaml": f"{source}---\n{kustomization('flux-system', ROOT)}"}


def write_all(repo, files):
    """A dict is written as YAML, and a tuple is a symbolic link to its only item."""
    for name, content in files.items():
        if isinstance(content, tuple):
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).symlink_to(content[0])
        else:
            repo.write(name, samples.dump(content) if isinstance(content, dict) else content)


def limit_path(repo, *programs):
    """Leave git and these programs on the PATH. The returned file gains a line for each build."""
    needs.programs(*programs)
    folder = repo.path.parent / "-".join(("path", *programs))
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    runs = folder / "runs"
    runs.touch()
    for name in programs:
        real, log = shlex.quote(shutil.which(name)), shlex.quote(str(runs))
        note = f'[ "${{1#--}}" = version ] || echo {name} >> {log}'
        (folder / name).write_text(f'#!/bin/sh\n{note}\nexec {real} "$@"\n')
        (folder / name).chmod(0o755)
    repo.env["PATH"] = str(folder)
    return runs
