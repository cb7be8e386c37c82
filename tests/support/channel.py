"""A stand-in for conda-forge on loopback, whose programs are scripts that run the real ones."""

import hashlib
import io
import json
import shlex
import shutil
import tarfile

import rattler

from tests.support import needs

ADDRESS = rattler.Channel("conda-forge").base_url
_SUBDIR = str(rattler.Subdir.current())


class Channel:
    def __init__(self, server, address=ADDRESS):
        self._server, self._address = server, address
        self._records = {}
        self._write_index()

    def publish(self, program, version, script=None, **record):
        """Gives the package's address and its bytes. `record` overrides its entry in the index."""
        needs.programs(program.name)
        real = shlex.quote(shutil.which(program.name))
        script = script or f'[ "${{1#--}}" = version ] && echo v{version} || exec {real} "$@"'
        about = {"name": program.package, "version": version, "build": "0", "build_number": 0}
        about |= {"subdir": _SUBDIR, "depends": []}
        files = {
            "info/index.json": json.dumps(about),
            f"bin/{program.name}": f"#!/bin/sh\n{script}",
        }
        content, name = _packed(files), f"{program.package}-{version}-0.tar.bz2"
        sums = {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        self._records[name] = about | sums | record
        self._write_index()
        address = f"{self._address}{_SUBDIR}/{name}"
        self._server[address] = content
        return address, content

    @property
    def downloads(self):
        paths = (request.path for request in self._server.seen)
        return [path.rpartition("/")[2] for path in paths if path.endswith(".tar.bz2")]

    def _write_index(self):
        for subdir, records in ((_SUBDIR, self._records), ("noarch", {})):
            index = {"info": {"subdir": subdir}, "packages": records, "packages.conda": {}}
            self._server[f"{self._address}{subdir}/repodata.json"] = json.dumps(index)


def _packed(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()
