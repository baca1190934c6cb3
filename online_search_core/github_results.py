"""The results of a GitHub search. Their field names are stored in SEARCH_CACHE_FILE."""

import re
from dataclasses import dataclass
from typing import Any

from online_search_core.json_fields import get_json_field, get_json_texts
from online_search_core.results import SearchResult, join_lines
from online_search_core.text import collapse_whitespace

_MAX_SNIPPET_LENGTH = 400
_REPOSITORY_FIELDS = {
    "name": "full_name",
    "url": "html_url",
    "description": "description",
    "language": "language",
    "licence": "license.spdx_id",
    "pushed": "pushed_at",
}
_ISSUE_FIELDS = {
    "title": "title",
    "url": "html_url",
    "state": "state",
    "date": "created_at",
    "body": "body",
}


@dataclass(frozen=True)
class RepositoryResult:
    name: str
    url: str
    description: str
    stars: int
    language: str
    licence: str
    pushed: str
    archived: bool

    @staticmethod
    def get_fields(item: Any) -> dict[str, Any]:
        """Return the field values for one `item` of the API's response."""
        fields = get_json_texts(item, _REPOSITORY_FIELDS)
        fields["licence"] = fields["licence"].replace("NOASSERTION", "other")
        stars = item.get("stargazers_count") or 0
        return {**fields, "stars": stars, "archived": bool(item.get("archived"))}

    def to_search_result(self) -> SearchResult:
        state = "archived" if self.archived else ""
        summary = join_lines(
            f"{self.stars} stars",
            self.language,
            self.licence,
            f"pushed {self.pushed}",
            state,
            by=", ",
        )
        snippet = collapse_whitespace(self.description, _MAX_SNIPPET_LENGTH)
        return SearchResult(self.name, self.url, snippet, summary)


@dataclass(frozen=True)
class IssueResult:
    """An issue or a pull request."""

    title: str
    url: str
    state: str
    comments: int
    date: str
    body: str  # Truncated.

    @staticmethod
    def get_fields(item: Any) -> dict[str, Any]:
        """Return the field values for one `item` of the API's response."""
        fields = get_json_texts(item, _ISSUE_FIELDS)
        if get_json_field(item, "pull_request.merged_at"):
            fields["state"] = "merged"
        visible_body = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", fields["body"])
        body = collapse_whitespace(visible_body, _MAX_SNIPPET_LENGTH)
        return {**fields, "body": body, "comments": item.get("comments") or 0}

    def to_search_result(self) -> SearchResult:
        title = collapse_whitespace(self.title, _MAX_SNIPPET_LENGTH)
        summary = f"{self.state}, {self.comments} comments, {self.date}"
        return SearchResult(title, self.url, self.body, summary)


type GitHubResult = RepositoryResult | IssueResult
