"""Stand-ins for the forge: Gitea's API for Renovate, and GitHub's and Forgejo's for the Action."""

import json
import re
from collections import defaultdict
from urllib.parse import parse_qsl, urlsplit

from tests.support import needs

USER = {"id": 1, "login": "renovate", "email": "renovate@example.invalid"}


def run_renovate(repo, *args, env=None):
    needs.programs("renovate")
    # Installed without its scripts, Renovate lacks native RE2; a test of its own covers that.
    fixed = {"RENOVATE_X_IGNORE_RE2": "1", "RENOVATE_BASE_DIR": str(repo.path.parent / "renovate")}
    return repo.execute("renovate", *args, env=fixed | (env or {}))


def renovate_on_gitea(repo, server, remote, releases, **settings):
    """One real Renovate run against a bare repository, where `releases` are the published tags."""
    project = {
        "id": 1,
        "full_name": "o/r",
        "default_branch": "main",
        "owner": USER,
        "permissions": {"admin": True, "pull": True, "push": True},
        "allow_squash_merge": True,
        "ssh_url": str(remote.path),
    }

    def pulls(handler):
        if handler.command == "GET":
            return handler.answer(200, [])
        asked, now = json.loads(handler.body), "2026-01-01T00:00:00Z"
        times = {"created_at": now, "updated_at": now}
        refs = {"base": {"ref": "main"}, "head": {"label": asked["head"], "sha": "0" * 40}}
        return handler.answer(
            201, {**asked, "number": 1, "state": "open", "mergeable": True, **times, **refs}
        )

    flags = {
        "isDraft": False,
        "isPrerelease": False,
        "url": "https://github.com/x",
        "description": "",
    }
    nodes = [
        {"version": tag, "name": tag, "id": n, "releaseTimestamp": "2026-01-01T00:00:00Z", **flags}
        for n, tag in enumerate(releases, 1)
    ]
    payload = {"pageInfo": {"hasNextPage": False}, "nodes": nodes}
    answers = {
        "/api/v1/user": USER,
        "/api/v1/version": {"version": "1.24.0"},
        "/api/v1/repos/o/r": project,
        "/api/v1/repos/o/r/pulls": pulls,
        "/api/v1/repos/*": [],
        "/api/graphql": {"data": {"repository": {"isRepoPrivate": False, "payload": payload}}},
    }
    server.routes |= answers
    config = {
        "platform": "gitea",
        "endpoint": server.url,
        "token": "any",
        "gitUrl": "ssh",
        "repositories": ["o/r"],
        "onboarding": False,
        "fetchChangeLogs": "off",
        "githubTokenWarn": False,
        "force": {
            "prHourlyLimit": 0,
            "dependencyDashboard": False,
            "enabledManagers": ["custom.regex"],
        },
        "packageRules": [{"matchDatasources": ["github-releases"], "registryUrls": [server.url]}],
        **settings,
    }
    repo.write("../renovate-config.json", json.dumps(config))
    return run_renovate(repo, env={"RENOVATE_CONFIG_FILE": str(repo / "../renovate-config.json")})


class GitHub:
    """Pull request 1 of o/r, with its comments, and the statuses that were set.

    `faults` maps a kind of write to the answers that its next requests get instead. `lost` does
    the same, but after the write has taken effect.
    """

    PREFIX = "/github"
    PAGE_SIZE = 100

    def __init__(self, server):
        self.comments, self.statuses, self.writes = [], {}, []
        self.branch = "renovate/widgets"
        self.permissions = {"secret": {"statuses", "pull-requests"}}
        self.faults, self.lost = defaultdict(list), defaultdict(list)
        self.url = f"{server.url}{self.PREFIX}"
        server[f"{self.PREFIX}/*"] = self._serve

    def author(self, token):
        return {"user": {"type": "Bot"}}

    def stranger(self):
        return {"user": {"type": "User"}, "author_association": "NONE"}

    def _serve(self, handler):
        token = handler.headers.get("Authorization", "").removeprefix("Bearer ")
        address = urlsplit(handler.path)
        path = address.path.removeprefix(f"{self.PREFIX}/").removeprefix("repos/o/r/")
        kind = "statuses" if "status" in path else "pull-requests"
        if kind not in self.permissions.get(token, ()):
            return handler.answer(403)
        if handler.command == "GET":
            return self._read(handler, token, path, dict(parse_qsl(address.query)))
        if self.faults[kind]:
            return self.faults[kind].pop(0)(handler)
        sent = json.loads(handler.body)
        if kind == "statuses":
            self.statuses[path.removeprefix("statuses/")] = sent
        elif len(sent["body"]) > 65_536:
            return handler.answer(422)
        elif handler.command == "POST":
            self.comments.append({"id": len(self.comments), **self.author(token), **sent})
        else:
            self.comments[int(path.rpartition("/")[2])] |= sent
        self.writes.append((kind, token))
        return self.lost[kind].pop(0)(handler) if self.lost[kind] else handler.answer(201, {})

    def _read(self, handler, token, path, query):
        if path == "user":
            return handler.answer(200, self.author(token)["user"])
        if path == "pulls":
            # Ours comes last, after other branches and a fork's branch of the same name.
            heads = [*((f"other-{n}", "o/r") for n in range(60)), (self.branch, "fork/r")]
            pulls = [_pull_request(n, *head) for n, head in enumerate(heads, 2)]
            return self._page(handler, [*pulls, _pull_request(1, self.branch, "o/r")], query)
        if path == "issues/1/comments":
            return self._list_comments(handler, query)
        if commit := re.fullmatch(r"commits/(\w+)/status", path):
            status = self.statuses.get(commit[1])
            return handler.answer(200, {"statuses": [self._as_listed(status)] if status else []})
        return handler.answer(404)

    def _page(self, handler, items, query):
        end = self.PAGE_SIZE * int(query["page"])
        more = {"Link": f'<{self.url}/next>; rel="next"'} if end < len(items) else {}
        return handler.answer(200, items[end - self.PAGE_SIZE : end], more)

    def _list_comments(self, handler, query):
        return self._page(handler, self.comments, query)

    def _as_listed(self, status):
        return status


class Forgejo(GitHub):
    """Where Forgejo's API differs: users have no type, and comments have no pages."""

    PREFIX = "/api/v1"
    PAGE_SIZE = 50

    def author(self, token):
        return {"user": {"id": -2 if token == "secret" else 7}}

    def stranger(self):
        return {"user": {"id": 99}}

    def _list_comments(self, handler, query):
        return handler.answer(200, self.comments)

    def _as_listed(self, status):
        return {"status" if key == "state" else key: value for key, value in status.items()}


def _pull_request(number, branch, repository):
    head = {"ref": branch, "repo": {"full_name": repository}}
    return {"number": number, "head": head, "base": {"ref": "main"}}
