"""Site channels: reads GitHub, PyPI, Stack Exchange and Wikipedia URLs through their APIs."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any
lazy import base64
lazy import difflib
lazy import html
lazy from http import HTTPStatus
lazy from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

lazy from online_search_core.context import CallContext
lazy from online_search_core.document import Document, DocumentKind, ExtractedDocument
lazy from online_search_core.durations import MINUTE, format_date, get_seconds_until_midnight
lazy from online_search_core.errors import ErrorCode, ToolError, build_rate_limit_error
lazy from online_search_core.formats.detection import decode_text, detect_kind
lazy from online_search_core.formats.embedded_markdown import clean_readme, nest_markdown
lazy from online_search_core.formats.pypi import format_project, group_files_by_version
lazy from online_search_core.github_results import GitHubResult as GitHubResult
lazy from online_search_core.github_results import IssueResult, RepositoryResult
lazy from online_search_core.json_fields import (
    format_fields,
    format_list,
    get_json_field,
    get_json_text,
)
lazy from online_search_core.net.cache import GITHUB_KEY_TEMPLATE, build_cache_entry, get_or_load
lazy from online_search_core.net.health import enforce_cooldown, raise_if_cooling, start_cooldown
lazy from online_search_core.net.http import HttpClient, TrustLevel
lazy from online_search_core.net.response import BUSY_STATUSES, Response
lazy from online_search_core.net.store import Namespace
lazy from online_search_core.net.urls import get_origin
lazy from online_search_core.paging import ReadOptions
lazy from online_search_core.passages.boundaries import get_prefix
lazy from online_search_core.passages.label_ranking import rank_labels
lazy from online_search_core.results import join_lines
lazy from online_search_core.settings import get_settings
lazy from online_search_core.text import collapse_whitespace


class _Channel[T]:
    """One use of a site's API: `reader` makes the requests for the page at `url`."""

    call: CallContext  # Set by `read`.

    def __init__(self, api: str, reader: partial[T], url: str = "") -> None:
        self.api = api  # Channels with the same API name share a cooldown.
        self.reader = reader
        self.url = url  # A reader replaces it with the canonical URL.
        self.notes: list[str] = []  # For the result's notes line.

    def read(self, call: CallContext) -> T:
        self.call = call
        try:
            # GitHub has several quotas, and `_request_github` enforces their cooldowns.
            with nullcontext() if self.api.startswith("GitHub") else enforce_cooldown(self.api):
                return self.reader(self)
        except ToolError as error:
            is_limited = self.api == "Wikipedia API" and error.code == ErrorCode.RATE_LIMITED
            if is_limited and not get_settings().fetch_contact:
                error.hint = "Wait, or set FETCH_CONTACT to an e-mail address for a higher limit"
            raise
        except LookupError, TypeError, AttributeError, ValueError:
            message = "it has no such item, or sent something unexpected"
            raise ToolError(ErrorCode.FETCH_ERROR, message) from None

    def build_document(
        self, kind: DocumentKind, title: str, body: str | bytes, **fields: Any
    ) -> Document:
        return Document(kind, self.url, body, title, notes=(*self.notes,), via=self.api, **fields)

    def build_markdown(self, title: str, parts: list[Any], published: str = "") -> Document:
        body = "\n\n".join(part.strip() for part in parts if part)
        return self.build_document(DocumentKind.MARKDOWN, title, body, published=published)


type _AnyChannel = _Channel[Any]

# ---- GitHub: requests ----------------------------------------------------------------------------

_GITHUB_API_URL = "https://api.github.com"  # The only origin that receives GITHUB_TOKEN.
_JSON_MEDIA_TYPE = "application/vnd.github+json"
_RAW_MEDIA_TYPE = "application/vnd.github.raw+json"
_TOKEN_REJECTED_NOTE = "GitHub rejected GITHUB_TOKEN, so it was not used"
_TOKEN_REJECTED_STATUSES = (401, 403)  # An organisation's policy gives 403.
_RETURNED_STATUSES = (200, 404, 422)
_MAX_LIST_PAGE_COUNT = 3  # The first page and the last two.
_PAGE_URL_PATTERN = r"https://api\.github\.com(/.*[?&]page=)(\d+)"


def _request_github(channel: _AnyChannel, path: str, accept: str = _JSON_MEDIA_TYPE) -> Response:
    """Send a GET to GitHub's API. A 404 is returned, because callers then try other paths."""
    headers = {"Accept": accept, "X-GitHub-Api-Version": "2022-11-28"}
    quota_name = "GitHub search" if path.startswith("/search/") else "GitHub API"
    token = get_settings().github_token
    if _TOKEN_REJECTED_NOTE in channel.notes:
        token = ""
        quota_name += " without the token"
    if token:
        headers["Authorization"] = f"Bearer {token}"
    raise_if_cooling(quota_name)
    response = HttpClient(TrustLevel.API).get(channel.call, f"{_GITHUB_API_URL}{path}", headers)
    cooldown = _get_github_cooldown(response)
    if token and response.status in _TOKEN_REJECTED_STATUSES and not cooldown:
        channel.notes.append(_TOKEN_REJECTED_NOTE)
        return _request_github(channel, path, accept)
    start_cooldown(quota_name, cooldown)
    if response.status in _RETURNED_STATUSES:
        return response
    raise build_rate_limit_error("GitHub's API", cooldown) if cooldown else response.to_error()


def _get_github_cooldown(response: Response) -> float:
    """Return the cooldown in seconds. GitHub signals one in three ways, with 403 or 429."""
    if retry_after := response.get_retry_after((HTTPStatus.FORBIDDEN, *BUSY_STATUSES)):
        return retry_after
    if response.headers.get("x-ratelimit-remaining") == "0":
        reset_time = response.headers.get("x-ratelimit-reset", "")
        if not reset_time.isdigit():
            return MINUTE
        return max(1, int(reset_time) - time.time())
    if response.status == HTTPStatus.FORBIDDEN and re.search(b"rate limit|abuse", response.body):
        return MINUTE
    return MINUTE if response.status == HTTPStatus.TOO_MANY_REQUESTS else 0


def _fetch_json(channel: _AnyChannel, path: str) -> Any:
    return _request_github(channel, path).raise_for_status().data


def _get_link(response: Response, relation: str) -> str:
    urls = {link.get("rel"): link["url"] for link in response.links}
    return urls.get(relation, "")


def _fetch_list(
    channel: _AnyChannel, path: str, item_name: str = "comments", *limit_notes: str
) -> list[Any]:
    """Fetch the first page of a list and its last two: a thread's resolution is at its end.

    `limit_notes` are added to the notes if pages are skipped.
    """
    response = _request_github(channel, f"{path}?per_page=100").raise_for_status()
    items = list(response.data)
    if last_link := re.fullmatch(_PAGE_URL_PATTERN, _get_link(response, "last")):
        page_prefix, last_page = last_link.groups()
        page_count = int(last_page)
        if page_count > _MAX_LIST_PAGE_COUNT:
            skipped_count = (page_count - _MAX_LIST_PAGE_COUNT) * len(items)
            channel.notes.append(
                f"{skipped_count} {item_name} in the middle were skipped; "
                f"they start at {_GITHUB_API_URL}{page_prefix}2"
            )
            channel.notes += limit_notes
        for page in range(max(2, page_count - 1), page_count + 1):
            items += _fetch_json(channel, f"{page_prefix}{page}")
    return items


def probe_github(call: CallContext) -> str:
    """Describe the remaining quota. This request does not count against it."""
    channel = _Channel("GitHub API", partial(_fetch_json, path="/rate_limit"))
    quota = channel.read(call)["resources"]["core"]
    return "; ".join(["{remaining} of {limit} requests left".format_map(quota), *channel.notes])


# ---- GitHub: repositories, directories and files -------------------------------------------------

_GITHUB_RAW_HOST = "raw.githubusercontent.com"
_GITHUB_RAW_URL = f"https://{_GITHUB_RAW_HOST}"
_RAW_CONNECT_SOFT_TIMEOUT = 3  # The raw host is often unreachable in China.
_MAX_ANCESTOR_REQUEST_COUNT = 3  # Before the root. Each costs one of 60 requests an hour.
_MAX_DIRECTORY_ENTRY_COUNT = 1000
_LFS_POINTER_PREFIX = b"version https://git-lfs.github.com/spec/"
# For a symbolic link the raw host returns a relative path with no trailing newline.
_SYMLINK_TARGET_PATTERN = rb"(?=.*/|.*\.[a-zA-Z])[\w./-]{1,200}"
_DIRECTORY_LISTING_PATTERN = rb'\[\s*\{(?=[^{}]*"name")(?=[^{}]*"path")(?=[^{}]*"sha")'
_REPOSITORY_FIELDS = {
    "Stars": "stargazers_count",
    "Forks": "forks_count",
    "Language": "language",
    "Licence": "license.spdx_id",
    "Last push": "pushed_at",
    "Archived": "archived",
    "Fork of": "parent.full_name",
    "Default branch": "default_branch",
    "Home page": "homepage",
    "Topics": "topics",
}


def _fetch_readme(channel: _AnyChannel, path: str) -> str:
    """Fetch the README at the endpoint `path`. Return "" if there is none."""
    response = _request_github(channel, path)
    if not response.is_ok:
        return ""
    readme = response.data
    url = readme["html_url"]
    return clean_readme(decode_text(base64.b64decode(readme["content"]), "", url), url)


def _read_repository(channel: _AnyChannel, repo: str) -> Document:
    data = _fetch_json(channel, f"/repos/{repo}")
    name = data["full_name"]  # It may have been renamed.
    channel.url = data["html_url"]
    metadata = format_fields(data, _REPOSITORY_FIELDS).replace("NOASSERTION", "other")
    readme = _fetch_readme(channel, f"/repos/{name}/readme")
    return channel.build_markdown(name, [data.get("description"), metadata, readme])


def _iter_locations(
    channel: _AnyChannel, repo: str, ref_and_path: str
) -> Iterator[tuple[str, str]]:
    """Yield each ref and path that `ref_and_path` may mean, since a ref may contain slashes."""
    first_segment, _, path = ref_and_path.partition("/")
    yield first_segment, path
    for ref_type in ("heads", "tags"):
        endpoint = f"/repos/{repo}/git/matching-refs/{ref_type}/{quote(first_segment)}"
        for full_ref in get_json_field(_request_github(channel, endpoint).data, "ref") or ():
            ref = full_ref.removeprefix(f"refs/{ref_type}/")
            if ref == first_segment:
                return
            if f"{ref_and_path}/".startswith(f"{ref}/"):
                yield ref, ref_and_path[len(ref) + 1 :]
    # Of the endpoints used here, only this one is documented to follow a renamed branch.
    branch = _request_github(channel, f"/repos/{repo}/branches/{quote(first_segment)}").data
    if new_name := get_json_text(branch, "name"):
        channel.notes.append(f"GitHub redirects the branch {first_segment} to {new_name}")
        yield new_name, path


def _format_location(ref: str, path: str) -> str:
    """Format `ref` and `path` as the suffix of a contents or README endpoint."""
    return f"{quote(f'/{path}'.rstrip('/'))}?ref={quote(ref, safe='')}"


def _format_contents_endpoint(ref: str, path: str) -> str:
    return f"contents{_format_location(ref, path)}"


def _fetch_at_ref(
    channel: _AnyChannel,
    repo: str,
    ref_and_path: str,
    format_endpoint: Callable[[str, str], str],
    accept: str = _JSON_MEDIA_TYPE,
) -> tuple[Response, str, str]:
    """Request `format_endpoint(ref, path)` for each possible ref. Also return the ref and path."""
    if {".", ".."}.intersection(ref_and_path.split("/")):
        raise ValueError(ref_and_path)
    short_form = re.sub("^refs/(heads|tags)/", "", ref_and_path)
    for ref, path in _iter_locations(channel, repo, short_form):
        response = _request_github(channel, f"/repos/{repo}/{format_endpoint(ref, path)}", accept)
        if response.is_ok:
            return response.raise_for_status(), ref, path
    raise _build_not_found_error(channel, repo, ref, path)


def _build_not_found_error(channel: _AnyChannel, repo: str, ref: str, path: str) -> ToolError:
    """List the nearest existing ancestor of a missing `path`, most similar entries first."""
    segments = path.split("/")
    depths = range(len(segments) - 1, 0, -1)[:_MAX_ANCESTOR_REQUEST_COUNT]
    for depth in (*depths, 0):
        directory = "".join(f"{segment}/" for segment in segments[:depth])
        endpoint = _format_contents_endpoint(ref, directory)
        entries = _request_github(channel, f"/repos/{repo}/{endpoint}").data
        if isinstance(entries, list):
            names = _list_entry_names(entries)
            names = difflib.get_close_matches(segments[depth], names, _MAX_DIRECTORY_ENTRY_COUNT, 0)
            listing = ", ".join(names)
            message = f"HTTP 404: there is no /{path} at {ref}. /{directory} has: {listing}"
            return ToolError(ErrorCode.FETCH_ERROR, message, "Use one of those", is_final=True)
    message = f"HTTP 404: {repo} is private or missing, or has no branch or tag {ref}"
    hint = "HEAD stands for the default branch"
    # The web site may still redirect the ref, which the raw host does not.
    is_final = channel.url.startswith(_GITHUB_RAW_URL)
    return ToolError(ErrorCode.FETCH_ERROR, message, hint, is_final=is_final)


def _list_entry_names(entries: list[Any]) -> list[str]:
    directories = [f"{entry['name']}/" for entry in entries if entry["type"] == "dir"]
    files = [entry["name"] for entry in entries if entry["type"] != "dir"]
    return directories + files


def _read_directory(channel: _AnyChannel, repo: str, ref_and_path: str) -> Document:
    response, ref, path = _fetch_at_ref(channel, repo, ref_and_path, _format_contents_endpoint)
    entries = response.data
    if isinstance(entries, dict):
        return _read_file(channel, repo, f"{ref}/{path}")
    if len(entries) >= _MAX_DIRECTORY_ENTRY_COUNT:
        channel.notes.append("GitHub lists only the first 1,000 entries of a directory")
    listing = format_list(_list_entry_names(entries))
    readme = ""
    if "- readme" in listing.lower():
        readme = _fetch_readme(channel, f"/repos/{repo}/readme{_format_location(ref, path)}")
    return channel.build_markdown(f"{repo}/{ref_and_path}", [listing, readme])


def _read_file(channel: _AnyChannel, repo: str, ref_and_path: str) -> Document:
    url_path = f"{repo}/{quote(ref_and_path, safe=_URL_PATH_SYMBOLS)}"
    client = HttpClient(TrustLevel.API, connect_timeout=_RAW_CONNECT_SOFT_TIMEOUT)
    try:
        with enforce_cooldown(_GITHUB_RAW_HOST):
            response = client.get(channel.call, f"{_GITHUB_RAW_URL}/{url_path}").raise_for_status()
    except ToolError as error:
        if error.code == ErrorCode.TOO_LARGE:
            raise
        # The raw host has a separate rate limit, and never receives the token.
        response, ref, path = _fetch_at_ref(
            channel, repo, ref_and_path, _format_contents_endpoint, _RAW_MEDIA_TYPE
        )
        is_raw = "raw" in response.headers.get("content-type", "")
        if not is_raw and re.match(_DIRECTORY_LISTING_PATTERN, response.body):
            return _read_directory(channel, repo, f"{ref}/{path}".rstrip("/"))
    if response.body.startswith(_LFS_POINTER_PREFIX):
        media_url = f"https://media.githubusercontent.com/media/{url_path}"
        channel.notes.append(f"this is a Git LFS pointer; the file itself is at {media_url}")
    elif re.fullmatch(_SYMLINK_TARGET_PATTERN, response.body):
        channel.notes.append("this is probably a symbolic link, and its text the path it leads to")
    kind, body = detect_kind(response.body, "text/plain", channel.url)
    is_text = kind not in (DocumentKind.PDF, DocumentKind.BINARY)
    if is_text and not channel.url.startswith(_GITHUB_RAW_URL):
        kind = DocumentKind.CODE
    return channel.build_document(kind, f"{repo}/{ref_and_path}", body)


# ---- GitHub: paths that match a query ------------------------------------------------------------

_MAX_MATCHING_PATH_COUNT = 20


def _format_tree_endpoint(ref: str, _: str) -> str:
    return f"git/trees/{quote(ref, safe='')}?recursive=1"


def _fetch_tree_paths(channel: _AnyChannel, repo: str, ref_and_path: str = "HEAD") -> list[Any]:
    """Return the URL of the directory, the paths below it, and the notes."""
    response, ref, path = _fetch_at_ref(channel, repo, ref_and_path, _format_tree_endpoint)
    tree = response.data
    if tree.get("truncated"):
        channel.notes.append("GitHub truncated the repository's tree, so paths may be missing")
    prefix = path and f"{path}/"
    files = [entry["path"] for entry in tree["tree"] if entry["type"] == "blob"]
    paths = [file.removeprefix(prefix) for file in files if file.startswith(prefix)]
    return [f"https://github.com/{quote(f'{repo}/blob/{ref}/{prefix}')}", paths, channel.notes]


def find_matching_paths(
    call: CallContext, url: str, page: ExtractedDocument, options: ReadOptions
) -> tuple[str, list[str]]:
    """List the files that match the query, if `url` is a repository or a directory.

    Return the list in Markdown, and its notes. The tree is cached separately from the page, so
    that a read with no query does not spend a request on it.
    """
    is_listing = page.via == "GitHub API" and page.kind == DocumentKind.MARKDOWN
    page_channel = is_listing and options.query and not options.start and find_channel(url)
    if not page_channel or page_channel.reader.func not in (_read_repository, _read_directory):
        return "", []
    channel = _Channel(page.via, partial(_fetch_tree_paths, **page_channel.reader.keywords))

    def load() -> tuple[object, bool]:
        tree = call.run_with_timeout(channel.read, "the request", call.remaining_seconds / 2)
        return {"url": url, "tree": tree}, True  # A refresh deletes the entries with its "url".

    cache_entry = build_cache_entry(Namespace.PAGES, f"({url!a}, 'tree')")
    try:
        cached, _ = get_or_load(call, cache_entry, load)
    except ToolError as error:
        return "", [f"the paths were not searched: {error.message}"]
    base_url, paths, notes = cached["tree"]
    indexes = rank_labels(options.query, paths, allows_weak_matches=True)
    note = f"{len(indexes)} of {len(paths)} paths match the query (later notes cover only the text)"
    lines = format_list(paths[index] for index in indexes[:_MAX_MATCHING_PATH_COUNT])
    text = lines and f"Best matching paths under {base_url}\n{lines}"
    return get_prefix(text, options.budget // 2), [*notes, note]


# ---- GitHub: diffs, discussions and history ------------------------------------------------------

_MAX_DIFF_FILE_COUNT = 300
_DIFF_LIMIT_NOTE = "GitHub may have left out files past the first 300; add .diff to the URL for all"
_PULL_LIMIT_NOTE = "GitHub lists at most 3,000 files of a pull request"
_CHANGED_FILE_FIELDS = {
    "Status": "status",
    "Was": "previous_filename",
    "Added": "additions",
    "Removed": "deletions",
}
_COMMIT_FIELDS = {"Commit": "sha", "Author": "commit.author.name", "Parents": "parents.sha"}
_ISSUE_FIELDS = {
    "State": "state",
    "Reason": "state_reason",
    "Author": "user.login",
    "Labels": "labels.name",
}
_PULL_METADATA_TEMPLATE = (
    "\n- Branch: {head[label]} into {base[label]}"
    "\n- Changes: +{additions} -{deletions} in {changed_files} files"
)
_RELEASE_FIELDS = {
    "Tag": "tag_name",
    "Published": "published_at",
    "Pre-release": "prerelease",
    "Files": "assets.name",
}


def _build_diff(
    channel: _AnyChannel, title: str, description: str, files: list[Any], published: str = ""
) -> Document:
    """Build a document with each file's patch under its own heading."""
    body = f"<pre>{html.escape(description)}</pre>"
    for file in files:
        metadata = format_fields(file, _CHANGED_FILE_FIELDS).replace("\n-", ",").removeprefix("- ")
        body += f"<h2>{html.escape(file['filename'])}</h2><p>{html.escape(metadata)}</p>"
        if patch := file.get("patch"):
            body += f"<pre class=language-diff>{html.escape(patch)}</pre>"
        else:
            body += "<p>GitHub gives no patch: it is binary, huge or only renamed.</p>"
    return channel.build_document(DocumentKind.HTML, title, body, published=published)


def _fetch_changes(channel: _AnyChannel, path: str) -> Any:
    """Fetch a commit or a comparison, whose list of files is limited."""
    data = _fetch_json(channel, path)
    if len(data["files"]) >= _MAX_DIFF_FILE_COUNT:
        channel.notes.append(_DIFF_LIMIT_NOTE)
    return data


def _read_pull_files(channel: _AnyChannel, repo: str, number: str) -> Document:
    files = _fetch_list(channel, f"/repos/{repo}/pulls/{number}/files", "files", _PULL_LIMIT_NOTE)
    return _build_diff(channel, f"Files changed in {repo}#{number}", "", files)


def _read_commit(channel: _AnyChannel, repo: str, sha: str) -> Document:
    data = _fetch_changes(channel, f"/repos/{repo}/commits/{sha}")
    message = get_json_text(data, "commit.message")
    description = f"{message}\n\n{format_fields(data, _COMMIT_FIELDS)}"
    published = get_json_text(data, "commit.author.date")
    return _build_diff(channel, f"{repo}@{sha:.12}", description, data["files"], published)


def _format_commit(commit: Any) -> str:
    subject, _, _ = get_json_text(commit, "commit.message").partition("\n")
    return f"{commit['sha']:.12} {subject}"


def _read_comparison(channel: _AnyChannel, repo: str, ref_range: str) -> Document:
    path = f"/repos/{repo}/compare/{quote(ref_range, safe=':')}"
    data = _fetch_changes(channel, path)
    commit_count = len(data["commits"])
    total_count = data.get("total_commits", 0)
    if commit_count < total_count:
        channel.notes.append(
            f"only {commit_count} of the {total_count} commits are listed; "
            f"all are paged from {_GITHUB_API_URL}{path}?per_page=100&page=1"
        )
    description = format_fields(data, {"Status": "status", "Commits": "total_commits"})
    for commit in data["commits"]:
        description += f"\n{_format_commit(commit)}"
    return _build_diff(channel, f"{repo} {ref_range}", description, data["files"])


def _read_issue(channel: _AnyChannel, repo: str, section: str, number: str) -> Document:
    """Read an issue or a pull request, with its comments in chronological order."""
    issue_path = f"/repos/{repo}/issues/{number}"
    pull_path = f"/repos/{repo}/pulls/{number}"
    issue = _fetch_json(channel, issue_path) if section == "issues" else {}
    is_pull = not issue or "pull_request" in issue
    if is_pull:
        issue = _fetch_json(channel, pull_path)
    if issue.get("merged"):
        issue["state"] = "merged"
    metadata = format_fields(issue, _ISSUE_FIELDS)
    posts = _fetch_list(channel, f"{issue_path}/comments") if issue.get("comments") else []
    if is_pull:
        metadata += _PULL_METADATA_TEMPLATE.format_map(issue)
        channel.notes.append(f"the diff is at /pull/{number}/files")
        posts += _fetch_list(channel, f"{pull_path}/reviews")
    if issue.get("review_comments"):
        posts += _fetch_list(channel, f"{pull_path}/comments")
    posts.sort(key=lambda post: post.get("created_at") or post.get("submitted_at") or "")
    parts = [metadata, nest_markdown(get_json_text(issue, "body")), *map(_format_comment, posts)]
    channel.url = issue.get("html_url") or channel.url
    title = f"{issue['title']} ({repo}#{number})"
    return channel.build_markdown(title, parts, get_json_text(issue, "created_at"))


def _format_comment(post: Any) -> str:
    """Format a comment or a review under its byline. Return "" for an empty review."""
    subject = post.get("path") or post.get("state", "").lower().replace("commented", "")
    body = get_json_text(post, "body")
    author = get_json_text(post, "user.login") or "ghost"
    byline = join_lines(author, get_json_text(post, "created_at submitted_at"), subject, by=", ")
    _, _, anchor = get_json_text(post, "html_url").partition("#")
    if anchor:
        byline += f" {{#{anchor}}}"
    return f"## {byline}\n\n{nest_markdown(body)}" if body or subject else ""


def _read_releases(channel: _AnyChannel, repo: str, latest: str, tag: str) -> Document:
    selector = f"/tags/{quote(tag, safe='')}" if tag else latest
    endpoint = f"/repos/{repo}/releases{selector or '?per_page=10'}"
    response = _request_github(channel, endpoint).raise_for_status()
    parts = []
    for release in [response.data] if selector else response.data:
        heading = f"## {get_json_text(release, 'name tag_name')}"
        body = nest_markdown(get_json_text(release, "body"))
        parts += [heading, format_fields(release, _RELEASE_FIELDS), body]
    if _get_link(response, "next"):
        channel.notes.append("the newest releases only; older ones are at /releases/tag/TAG")
    return channel.build_markdown(f"Releases of {repo}", parts or ["There are no releases."])


def _build_listing(
    channel: _AnyChannel, title: str, response: Response, lines: list[str]
) -> Document:
    """Build a list from one page of results, and note the URL of the next page."""
    if next_url := _get_link(response, "next"):
        channel.notes.append(f"only the first {len(lines)}; the next are at {next_url}")
    return channel.build_markdown(title, [format_list(lines) or "There are none."])


def _read_tags(channel: _AnyChannel, repo: str) -> Document:
    response = _request_github(channel, f"/repos/{repo}/tags?per_page=100").raise_for_status()
    lines = [f"{tag['name']} {tag['commit']['sha']:.12}" for tag in response.data]
    return _build_listing(channel, f"Tags of {repo}", response, lines)


def _format_history_endpoint(ref: str, path: str) -> str:
    endpoint = f"commits?per_page=100&sha={quote(ref, safe='')}"
    return f"{endpoint}&path={quote(path)}" if path else endpoint


def _read_history(channel: _AnyChannel, repo: str, ref_and_path: str) -> Document:
    ref_and_path = ref_and_path or "HEAD"
    response, _, _ = _fetch_at_ref(channel, repo, ref_and_path, _format_history_endpoint)
    lines = []
    for commit in response.data:
        date = get_json_text(commit, "commit.committer.date commit.author.date")
        author = get_json_text(commit, "commit.author.name")
        lines.append(f"{date} {_format_commit(commit)} ({author})")
    return _build_listing(channel, f"Commits of {repo}/{ref_and_path}", response, lines)


# ---- GitHub: search ------------------------------------------------------------------------------

_ISSUE_QUALIFIER_PATTERN = r"(?i)(?<!\S)(?:is|type):(?:issue|pr|pull-request)\b"
_PHRASE_OR_GROUP_PATTERN = r'"[^"]*"?|\([^()]*\)'
# A word, a quoted phrase or a group in brackets, or several of them joined by OR.
_SEARCH_TERM_PATTERN = rf"(?:{_PHRASE_OR_GROUP_PATTERN}|\S| OR )+"
_SCOPE_QUALIFIERS = ("repo:", "org:", "user:")
_MAX_REASON_LENGTH = 300


def _group_alternatives(query: str) -> str:
    """Add the brackets that advanced search needs, unless `query` has nested ones of its own.

    Without them, `repo:a repo:b` matches nothing, and `repo:a x OR y` finds y in any repository.
    """
    remove_groups = partial(re.sub, _PHRASE_OR_GROUP_PATTERN, "")
    if "(" in remove_groups(query):
        return query
    terms = re.findall(_SEARCH_TERM_PATTERN, query)
    scopes = [term for term in terms if term.startswith(_SCOPE_QUALIFIERS)]
    if len(scopes) > 1:
        terms = [term for term in terms if term not in scopes] + [" OR ".join(scopes)]
    return " ".join(f"({term})" if " OR " in remove_groups(term) else term for term in terms)


def _fetch_search_items(channel: _AnyChannel, endpoint: str, params: Mapping[str, object]) -> Any:
    response = _request_github(channel, f"/search/{endpoint}?{urlencode(params)}")
    data = response.data
    if response.status == HTTPStatus.UNPROCESSABLE_ENTITY:
        messages = [get_json_text(error, "message code") for error in data.get("errors") or [data]]
        reason = collapse_whitespace("; ".join(messages), _MAX_REASON_LENGTH).rstrip(".")
        raise ToolError(ErrorCode.INVALID_ARGUMENT, f"GitHub rejected the query: {reason}")
    response.raise_for_status()
    if "items" not in data:
        message = "GitHub's response was not a search result"
        raise ToolError(ErrorCode.FETCH_ERROR, message, "Try again")
    if data.get("incomplete_results"):
        channel.notes.append("GitHub timed out, so some may be missing")
    return data["items"]


def query_github_search(
    call: CallContext, query: str, count: int, sort: str
) -> tuple[list[GitHubResult], list[str]]:
    """Search GitHub's repositories or issues. Return the results and their notes."""
    params = {"q": query, "per_page": count, "sort": sort}
    cache_key = GITHUB_KEY_TEMPLATE.format(query=query, count=count, sort=sort)
    endpoint = "repositories"
    result_type: type[GitHubResult] = RepositoryResult
    if re.search(_ISSUE_QUALIFIER_PATTERN, query):
        endpoint = "issues"
        result_type = IssueResult
        cache_key += endpoint
        params |= {"q": _group_alternatives(query), "advanced_search": "true"}
    channel = _Channel(
        "GitHub search", partial(_fetch_search_items, endpoint=endpoint, params=params)
    )
    if result_type is IssueResult and sort in ("stars", "forks"):
        channel.notes.append(f"issues cannot be sorted by {sort}, so these are the best matches")
        sort = "best-match"
    if sort == "best-match":
        del params["sort"]

    def load() -> tuple[object, bool]:
        rows = [result_type.get_fields(item) for item in channel.read(call)[:count]]
        return [rows, channel.notes], bool(rows) and not channel.notes

    cache_entry = build_cache_entry(Namespace.SEARCHES, cache_key)
    (rows, notes), cache_note = get_or_load(call, cache_entry, load)
    return [result_type(**row) for row in rows], [*notes, cache_note] if cache_note else notes


# ---- PyPI ----------------------------------------------------------------------------------------

_SIMPLE_API_HEADERS = {"Accept": "application/vnd.pypi.simple.v1+json"}


def _read_pypi_project(channel: _AnyChannel, name: str, version: str) -> Document:
    normalized_name = re.sub(r"[-_.]+", "-", name.lower())
    origin = get_origin(channel.url)
    url = f"{origin}/pypi/{normalized_name}{quote(version, safe='/!+')}/json"
    client = HttpClient(TrustLevel.PAGE)  # The caller chose the host.
    data = client.get(channel.call, url).raise_for_status().data
    info = data["info"]
    releases = data.get("releases", {})
    if not (releases or version):  # PyPI has deprecated that key in favour of the Simple API.
        url = f"{origin}/simple/{normalized_name}/"
        with suppress(ToolError):
            files = client.get(channel.call, url, _SIMPLE_API_HEADERS).data.get("files", [])
            releases = group_files_by_version(name, files)
    if releases:
        channel.notes.append(f"all releases are at {url}")
    upload_dates = [get_json_text(file, "upload_time_iso_8601") for file in data.get("urls") or ()]
    title = "{name} {version}".format_map(info)
    parts = format_project(info, releases)
    return channel.build_markdown(title, parts, min(upload_dates, default=""))


# ---- Stack Exchange ------------------------------------------------------------------------------

_STACK_API_URL = "https://api.stackexchange.com/2.3"
_STACK_PARAMETERS = "filter=withbody&sort=votes&order=desc&pagesize=100"


def _fetch_stack_items(channel: _AnyChannel, site: str, path: str) -> Any:
    url = f"{_STACK_API_URL}/{path}?site={site}&{_STACK_PARAMETERS}"
    response = HttpClient(TrustLevel.API).get(channel.call, url)
    data = response.data
    if data.get("error_name") == "throttle_violation":
        match = re.search(r"(\d{1,9}) seconds", data.get("error_message", ""))
        raise build_rate_limit_error("Stack Exchange's API", int(match[1]) if match else MINUTE)
    start_cooldown(channel.api, data.get("backoff", 0))
    if data.get("quota_remaining") == 0:
        start_cooldown(channel.api, get_seconds_until_midnight())
    if data.get("has_more"):
        channel.notes.append("only the 100 answers with most votes are shown")
    response.raise_for_status()
    return data["items"]


def _format_post_date(post: Any) -> str:
    timestamp = post.get("creation_date")
    return format_date(timestamp) if timestamp else ""


def _render_post(role: str, post: Any, anchor: str) -> str:
    author = html.escape(html.unescape(get_json_text(post, "owner.display_name") or "unknown"))
    byline = f"{role} by {author}, score {post['score']}, {_format_post_date(post)}"
    return f"<h2 id={anchor}>{byline}</h2><div>{post.get('body', '')}</div>"


def _render_answers(posts: list[Any], linked_posts: list[Any]) -> Iterator[str]:
    """Render each answer once: the accepted one, the one in the URL, then the rest by score."""
    answers = {post["answer_id"]: post for post in posts}

    def get_rank(post: Any) -> tuple[bool, bool, int]:
        return post["is_accepted"], post in linked_posts, post["score"]

    for post in sorted(answers.values(), key=get_rank, reverse=True):
        role = "Answer"
        if post["is_accepted"]:
            role = "Accepted answer"
        elif post in linked_posts:
            role = "Linked answer"
        yield _render_post(role, post, f"answer-{post['answer_id']}")


def _read_stack_question(
    channel: _AnyChannel, site: str, question_id: str, answer_id: str
) -> Document:
    fetch_items = partial(_fetch_stack_items, channel, site)
    linked_posts = fetch_items(f"answers/{answer_id}") if answer_id else []
    if linked_posts:
        channel.notes.append(f"#answer-{answer_id} starts at the linked answer")
    path = f"questions/{question_id or linked_posts[0]['question_id']}"
    [question] = fetch_items(path)
    posts = fetch_items(f"{path}/answers") if question["answer_count"] else []
    posts += linked_posts
    accepted_id = question.get("accepted_answer_id")
    if accepted_id and accepted_id not in get_json_field(posts, "answer_id"):
        posts += fetch_items(f"answers/{accepted_id}")
    title = html.unescape(question["title"])
    # The site's own links end in #ID, and that anchor must select the whole thread.
    heading = f"<h1 id={answer_id}>{html.escape(title)}</h1>" if answer_id else ""
    if reason := get_json_text(question, "closed_reason"):
        channel.notes.append(f"the question is closed: {reason}")
        heading += f"<p>Closed: {html.escape(reason)}</p>"
    tags = html.escape(get_json_text(question, "tags"))
    answers = "".join(_render_answers(posts, linked_posts))
    body = f"{heading}{_render_post('Question', question, 'question')}<p>Tags: {tags}</p>{answers}"
    channel.url = question.get("link") or channel.url
    published = _format_post_date(question)
    return channel.build_document(DocumentKind.HTML, title, body, published=published)


# ---- Wikipedia -----------------------------------------------------------------------------------

_WIKIPEDIA_BOILERPLATE_CLASSES = (
    "navbox",
    "ambox",
    "sidebar",
    "shortdescription",
    "mw-cite-backlink",
    "noprint",
)
_DEFAULT_VARIANTS = {"zh": "zh-cn"}


def _read_wikipedia_article(
    channel: _AnyChannel, language: str, variant: str, title: str
) -> Document:
    params = _parse_query(channel.url)
    title = title or params["title"]
    variant = variant or params.get("variant") or _DEFAULT_VARIANTS.get(language, "")
    headers = {"Accept-Language": variant} if re.fullmatch(r"[a-zA-Z-]+", variant) else {}
    origin = f"https://{language}.wikipedia.org"
    api_url = f"{origin}/w/rest.php/v1/page/{quote(title.replace(' ', '_'), safe='')}/html"
    response = HttpClient(TrustLevel.API).get(channel.call, api_url, headers).raise_for_status()
    final_title = unquote(urlsplit(response.url).path.split("/")[-2])  # After any redirect.
    channel.url = f"{origin}/wiki/{quote(final_title, safe='/:(),')}"
    return channel.build_document(
        DocumentKind.HTML,
        final_title.replace("_", " "),
        response.text,
        excluded_classes=_WIKIPEDIA_BOILERPLATE_CLASSES,
    )


# ---- The channel for each URL --------------------------------------------------------------------

_URL_PATH_SYMBOLS = "/!$&'()*+,;=:@"
# GitHub's own pages, whose URLs look like owner/repository.
_RESERVED_OWNERS = (
    "orgs|topics|settings|marketplace|sponsors|features|trending|collections|apps|users"
    "|advisories|user-attachments|enterprise|login|search|resources|solutions|security"
)
# github.com/owner/repository, perhaps with .git
_REPOSITORY_URL_PATTERN = (
    rf"github\.com/(?!(?:{_RESERVED_OWNERS})/)(?P<repo>[\w-]+/[\w.-]+?)(?:\.git)?"
)
_DIRECTORY_URL_PATTERN = rf"{_REPOSITORY_URL_PATTERN}/tree/(?P<ref_and_path>.+)"
_FILE_URL_PATTERN = rf"{_REPOSITORY_URL_PATTERN}/(?:blob|raw|blame)/(?P<ref_and_path>.+)"
# A ref and a path on the raw host.
_RAW_FILE_URL_PATTERN = (
    r"raw\.githubusercontent\.com/(?P<repo>[\w-]+/[\w.-]+)/(?P<ref_and_path>[^/]+/.+)"
)
_ISSUE_URL_PATTERN = rf"{_REPOSITORY_URL_PATTERN}/(?P<section>issues|pull)/(?P<number>\d+)"
_PULL_FILES_URL_PATTERN = rf"{_REPOSITORY_URL_PATTERN}/pull/(?P<number>\d+)/(?:files|changes)"
_COMMIT_URL_PATTERN = (
    rf"{_REPOSITORY_URL_PATTERN}/(?:commit|pull/\d+/commits)/(?P<sha>[0-9a-fA-F]{{4,64}})"
)
_COMPARISON_URL_PATTERN = (
    rf"{_REPOSITORY_URL_PATTERN}/compare/(?P<ref_range>.+\.\.\..+)(?<!\.diff)(?<!\.patch)"
)
_RELEASES_URL_PATTERN = (
    rf"{_REPOSITORY_URL_PATTERN}/releases(?:(?P<latest>/latest)|/tag/(?P<tag>.+))?"
)
# A branch's history, or a file's. With .atom it is a feed.
_HISTORY_URL_PATTERN = rf"{_REPOSITORY_URL_PATTERN}/commits(?:/(?P<ref_and_path>.+))?(?<!\.atom)"
# /project/name or /p/name, perhaps with /version, on any host whose first label is pypi.
_PYPI_URL_PATTERN = r"pypi\.[^/]+/(?:project|p)/(?P<name>[\w.-]+)(?P<version>/[\w.!+%-]+)?"
_STACK_URL_PATTERN = r"""(?x)
    (?P<site> (?:\w+\.)? (?:stackoverflow|superuser|serverfault|askubuntu|stackapps)\.com
            | (?!chat\.|data\.) \w+ (?:\.meta)? \.stackexchange\.com
            | (?:meta\.)? mathoverflow\.net )
    / (?: q(?:uestions)?/(?P<question_id>\d+) (?:/[^/]*)?  # A question with its slug or sharer,
        | a(?=/\d) )                                       # or a short link to an answer.
    (?: /(?P<answer_id>\d+) (?:/\d+)? )?"""
_WIKIPEDIA_URL_PATTERN = r"""(?x)
    (?P<language>[a-z-]+) (?:\.m)? \.wikipedia\.org/
    (?: (?:wiki|zh|(?P<variant>zh-\w+)) / (?P<title>(?!Category:).+)
      | w/index\.php )  # With the title in its query."""
# To add a site, list it here. Each pattern matches a whole host and path, and its named groups,
# percent-decoded, are the reader's arguments.
_CHANNELS: tuple[tuple[str, str, Callable[..., Document]], ...] = (
    ("GitHub API", _REPOSITORY_URL_PATTERN, _read_repository),
    ("GitHub API", _DIRECTORY_URL_PATTERN, _read_directory),
    ("GitHub file", _FILE_URL_PATTERN, _read_file),
    ("GitHub file", _RAW_FILE_URL_PATTERN, _read_file),
    ("GitHub API", _ISSUE_URL_PATTERN, _read_issue),
    ("GitHub API", _PULL_FILES_URL_PATTERN, _read_pull_files),
    ("GitHub API", _COMMIT_URL_PATTERN, _read_commit),
    ("GitHub API", _COMPARISON_URL_PATTERN, _read_comparison),
    ("GitHub API", _RELEASES_URL_PATTERN, _read_releases),
    ("GitHub API", f"{_REPOSITORY_URL_PATTERN}/tags", _read_tags),
    ("GitHub API", _HISTORY_URL_PATTERN, _read_history),
    ("PyPI API", _PYPI_URL_PATTERN, _read_pypi_project),
    ("Stack Exchange API", _STACK_URL_PATTERN, _read_stack_question),
    ("Wikipedia API", _WIKIPEDIA_URL_PATTERN, _read_wikipedia_article),
)
# These select an old revision, a later page, a subset or a private file, which no channel reads.
_UNSUPPORTED_URL_PARAMETERS = frozenset(
    "oldid diff action curid page after before author since until token".split()
)


def _parse_query(url: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url).query))


def find_channel(url: str) -> _Channel[Document] | None:
    """Return the channel that reads `url`, or None if it is an ordinary page."""
    if _UNSUPPORTED_URL_PARAMETERS.isdisjoint(_parse_query(url)):
        parts = urlsplit(url)
        host_and_path = f"{parts.netloc.removeprefix('www.')}{parts.path.rstrip('/')}"
        for api, pattern, reader in _CHANNELS:
            if match := re.fullmatch(pattern, host_and_path):
                arguments = {name: unquote(text) for name, text in match.groupdict("").items()}
                return _Channel(api, partial(reader, **arguments), url)
    return None
