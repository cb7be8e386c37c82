"""The few calls that the Action makes to GitHub's REST API."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import count

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from vendor_crds import github
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, dig, text_at

STATUS_NAME = "vendor-crds"
MARKER = "<!-- vendor-crds -->"
_DESCRIPTION_CHARACTERS = 140
_PAGE = 100
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


class Api:
    def __init__(self, repository: str) -> None:
        self._repository = repository
        self._session = requests.Session()
        retry = Retry(3, status_forcelist=(429, 502, 503, 504), backoff_factor=0.5)
        self._session.mount(github.api_url(), HTTPAdapter(max_retries=retry))

    def _call(self, method: str, path: str, permission: str, **content: Json) -> Json:
        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {github.token()}"
            return request

        url = f"{github.api_url()}/repos/{self._repository}/{path}"
        try:
            answer = self._session.request(method, url, auth=authorize, timeout=30, **content)
            if answer.ok:
                return answer.json()
            problem = f"HTTP {answer.status_code}"
        except (requests.RequestException, ValueError) as error:
            problem = type(error).__name__
        remedy = f"Check that the job has the permission `{permission}`."
        raise Failure("github-failed", f"GitHub's API failed at {path}: {problem}", remedy)

    def open_pull_request(self, branch: str) -> Json:
        query = {"head": f"{self._repository.partition('/')[0]}:{branch}", "state": "open"}
        return next(iter(self._call("GET", "pulls", "pull-requests: write", params=query)), None)

    def set_status(self, commit: str, *, passed: bool, description: str) -> None:
        status = {
            "context": STATUS_NAME,
            "state": "success" if passed else "failure",
            "description": description[:_DESCRIPTION_CHARACTERS],
        }
        if run := os.environ.get("GITHUB_RUN_ID"):
            status["target_url"] = f"{github.server_url()}/{self._repository}/actions/runs/{run}"
        self._call("POST", f"statuses/{commit}", "statuses: write", json=status)

    def keep_comment(self, number: int, text: str, *, create: bool) -> None:
        body, permission = {"body": f"{MARKER}\n{text}"}, "pull-requests: write"
        ours = next(self._own_comments(number), None)
        if ours is None and create:
            self._call("POST", f"issues/{number}/comments", permission, json=body)
        elif ours and ours["body"] != body["body"]:
            self._call("PATCH", f"issues/comments/{ours['id']}", permission, json=body)

    def _own_comments(self, number: int) -> Iterator[Json]:
        for page in count(1):
            query = {"per_page": _PAGE, "page": page}
            comments = self._call(
                "GET", f"issues/{number}/comments", "pull-requests: write", params=query
            )
            for comment in comments:
                # Anyone can write the marker, but a stranger's comment is not ours to replace.
                is_person = dig(comment, "user", "type") == "User"
                is_stranger = is_person and dig(comment, "author_association") not in _INSIDERS
                if text_at(comment, "body").startswith(MARKER) and not is_stranger:
                    yield comment
            if len(comments) < _PAGE:
                return
