"""Repositories behind the real `git http-backend`."""

import base64
import gzip
import subprocess

from tests.support.repo import Repo


class GitHost:
    def __init__(self, server, folder, env, host="github.com"):
        self._folder, self._env = folder / "git-host", env
        self.login, self.bytes_sent = None, 0
        server[f"https://{host}/*"] = self._serve

    def publish(self, project, tag, files, host="github.com"):
        """Commit exactly these files and tag them. A tuple is a symbolic link."""
        repo = Repo(self._folder / host / project, self._env)
        repo.path.mkdir(parents=True, exist_ok=True)
        repo.git("init", "--quiet", "--template=")
        repo.git("config", "uploadpack.allowFilter", "true")
        repo.git("rm", "-r", "--quiet", "--ignore-unmatch", ".")
        for name, content in files.items():
            repo.write(name, "" if isinstance(content, tuple) else content)
            if isinstance(content, tuple):
                (repo / name).unlink()
                (repo / name).symlink_to(content[0])
        repo.commit(tag)
        repo.git("tag", "--force", "--annotate", "--message", tag, tag)
        return repo.git("rev-parse", "HEAD")

    def _serve(self, handler):
        expected = self.login and f"Basic {base64.b64encode(self.login.encode()).decode()}"
        if expected and handler.headers.get("Authorization") != expected:
            return handler.answer(401, "", {"WWW-Authenticate": 'Basic realm="git"'})
        path, _, query = handler.path.partition("?")
        packed = handler.headers.get("Content-Encoding") == "gzip"
        env = self._env | {
            "GIT_PROJECT_ROOT": str(self._folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": handler.headers.get("Git-Protocol", ""),
            "PATH_INFO": path.replace(".git/", "/"),
            "QUERY_STRING": query,
            "REQUEST_METHOD": handler.command,
            "CONTENT_TYPE": handler.headers.get("Content-Type", ""),
        }
        body = gzip.decompress(handler.body) if packed else handler.body
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, content = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.bytes_sent += len(content)
        return handler.answer(int(headers.pop("Status", "200")[:3]), content, headers)
