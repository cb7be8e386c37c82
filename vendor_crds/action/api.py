"""The pull request, the comment and the status, in calls that GitHub and Forgejo both answer."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from vendor_crds import github
from vendor_crds.action.rest import Refused, retrying, send
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, dig, text_at

STATUS_NAME = "vendor-crds"
MARKER = "<!-- vendor-crds -->"
_DESCRIPTION_CHARACTERS = 140
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
# The user behind a workflow's token on Forgejo and Gitea.
_ACTIONS_USER_ID = -2
_MAY_COMMENT = (
    "Give the job, or the `token` that it passes, the permission `pull-requests: write`."
    " Or set `comment: false`."
)
_MAY_SET_STATUS = "Give the job the permission `statuses: write`."


class Api:
    def __init__(self, repository: str, workflow_token: str) -> None:
        self._repository = repository
        self._workflow_token = workflow_token or github.token()

    def open_pull_request(self, branch: str) -> Json:
        def find() -> Json:
            # The forges do not share a filter for the head branch.
            for pull_request in self._list("pulls", state="open"):
                is_ours = dig(pull_request, "head", "repo", "full_name") == self._repository
                if is_ours and dig(pull_request, "head", "ref") == branch:
                    return pull_request
            return None

        return retrying(find)

    def set_status(self, commit: str, *, passed: bool, description: str) -> None:
        status = {
            "context": STATUS_NAME,
            "state": "success" if passed else "failure",
            "description": description[:_DESCRIPTION_CHARACTERS],
        }
        # Forgejo's pages count runs within the repository.
        if run := os.environ.get("GITHUB_RUN_NUMBER" if github.is_forgejo() else "GITHUB_RUN_ID"):
            status["target_url"] = f"{github.server_url()}/{self._repository}/actions/runs/{run}"
        try:
            # A required check that is tied to GitHub Actions does not accept an App's status.
            self._post_status(commit, status, self._workflow_token)
        except Refused:
            if self._workflow_token == github.token():
                raise
            # A workflow may have given the permission to its `token` alone.
            self._post_status(commit, status, github.token())

    def _post_status(self, commit: str, status: dict[str, str], token: str) -> None:
        attempts = count()

        def post() -> None:
            is_retry = next(attempts) > 0
            if not (is_retry and self._has_status(commit, status, token)):
                path = f"repos/{self._repository}/statuses/{commit}"
                send("POST", path, token, _MAY_SET_STATUS, json=status)

        retrying(post)

    def _has_status(self, commit: str, status: dict[str, str], token: str) -> bool:
        """Whether an attempt that seemed to fail has set the status.

        False when in doubt: a second status does no harm, but a missing one blocks the merge.
        """
        with suppress(Failure):
            combined, _ = send(
                "GET", f"repos/{self._repository}/commits/{commit}/status", token, ""
            )
            for latest in dig(combined, "statuses") or []:
                # Forgejo takes `state`, but returns it as `status`.
                if status.items() <= {"state": latest.get("status"), **latest}.items():
                    return True
        return False

    def keep_comment(self, number: int, text: str) -> None:
        body, comments = f"{MARKER}\n{text}", f"issues/{number}/comments"
        seen_before: set[int] | None = None

        def write() -> None:
            nonlocal seen_before
            listed = self._list(comments)
            marked = [comment for comment in listed if text_at(comment, "body").startswith(MARKER)]
            if seen_before is None:
                seen_before = {comment["id"] for comment in marked}
            if any(new["body"] == body for new in marked if new["id"] not in seen_before):
                return  # An attempt that seemed to fail has posted it.
            ours = next(filter(_may_replace, marked), None)
            if ours is None:
                self._write("POST", comments, body)
            elif ours["body"] != body:
                self._write("PATCH", f"issues/comments/{ours['id']}", body)

        retrying(write)

    def _write(self, method: str, path: str, body: str) -> None:
        path = f"repos/{self._repository}/{path}"
        send(method, path, github.token(), _MAY_COMMENT, json={"body": body})

    def _list(self, path: str, **filters: str) -> Iterator[Json]:
        path = f"repos/{self._repository}/{path}"
        for page in count(1):
            # GitHub reads `per_page`, and Forgejo `limit`.
            query = {**filters, "per_page": 100, "limit": 50, "page": page}
            items, answer = send("GET", path, github.token(), _MAY_COMMENT, params=query)
            yield from items
            if "next" not in answer.links:
                return


def _may_replace(comment: Json) -> bool:
    """Whether a bot or an insider wrote it. Anyone can put our marker in a comment."""
    if kind := dig(comment, "user", "type"):
        return kind != "User" or dig(comment, "author_association") in _INSIDERS
    # Forgejo tells nothing about an author but who it is.
    author = dig(comment, "user", "id")
    if author == _ACTIONS_USER_ID:
        return True
    try:
        token_owner, _ = send("GET", "user", github.token(), "")
    except Refused:
        return False
    return bool(author == dig(token_owner, "id"))
