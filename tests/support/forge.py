"""Stand-ins for the forge: Gitea's API for Renovate, and GitHub's for the Action."""

import json
import re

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
    """Pull request 1 of o/r, with its comments, and the statuses that were set."""

    def __init__(self, server):
        self.comments, self.statuses = [], {}
        self.url = f"{server.url}/github"
        server["/github/repos/o/r/*"] = self._serve

    def _serve(self, handler):
        if handler.headers.get("Authorization") != "Bearer secret":
            return handler.answer(403)
        path = handler.path.removeprefix("/github/repos/o/r/")
        sent = json.loads(handler.body or "{}")
        if path.startswith("pulls?"):
            return handler.answer(200, [{"number": 1, "base": {"ref": "main"}}])
        if path.startswith("statuses/"):
            self.statuses[path.removeprefix("statuses/")] = sent
        elif handler.command == "GET":
            page = int(re.search(r"[?&]page=(\d+)", path)[1])
            return handler.answer(200, self.comments[100 * (page - 1) : 100 * page])
        elif len(sent["body"]) > 65_536:
            return handler.answer(422)
        elif handler.command == "POST":
            self.comments.append({"id": len(self.comments), "user": {"type": "Bot"}, **sent})
        else:
            self.comments[int(path.rpartition("/")[2])] |= sent
        return handler.answer(201, {})
