"""Collects passages within a character budget, and renders them with labels and context lines."""

import functools
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from online_search_core.passages.blocks import INTRO_NODE_TYPES, NodeType, Span
from online_search_core.passages.boundaries import find_page_end, get_header_span
from online_search_core.passages.json_paths import get_json_path
from online_search_core.passages.structure import Node, Tree
from online_search_core.text import escape_markdown

_ELLIPSIS = "…"
_MAX_HEADING_COUNT = 2
_SEPARATOR_PATTERN = re.compile(r"\s{0,2}")
_NON_SPACE_PATTERN = re.compile(r"\S")
_FORGED_LABEL_PATTERN = re.compile(r"(?im)^[ \t]*+(?=\[ ?start_index)")


def escape_labels(text: str) -> str:
    """Put a backslash before each line of `text` that imitates an offset label."""
    return _FORGED_LABEL_PATTERN.sub(r"\g<0>\\", text)


def _get_context_spans(node: Node) -> list[Span]:
    """The lines shown above `node`: headings, terms, signatures, introductions, table headers."""
    headings = [ancestor for ancestor in node.ancestors if ancestor.node_type is NodeType.SECTION]
    omitted = headings[_MAX_HEADING_COUNT:]
    spans = []
    for ancestor in node.ancestors:
        is_page_title = not ancestor.start and node.text.startswith("# ")
        if not (is_page_title or ancestor in omitted or ancestor.node_type is NodeType.MEMBER):
            spans.append(get_header_span(ancestor))
    return spans


@dataclass(slots=True)
class _Run:
    """Adjacent spans, merged. A run of context lines has no label."""

    start: int
    end: int
    label: str


class PassageSet:
    """The spans of one document that a result shows. `text` never exceeds `budget` characters."""

    def __init__(self, tree: Tree, budget: int, excluded: list[Span]) -> None:
        self.tree = tree
        self.markdown = tree.source.markdown
        self.budget = budget
        self.excluded = excluded  # Already shown earlier in the result.
        self.spans: list[Span] = []
        self.text = ""
        self._labels: dict[Span, str] = {}  # With the context lines, whose label is "".
        self._find_node = functools.cache(tree.find_node)

    @property
    def remaining_chars(self) -> int:
        return self.budget - len(self.text)

    def contains(self, span: Span) -> bool:
        first, last = span
        return any(start <= first and last <= end for start, end in self.spans)

    def can_fit(self, span: Span) -> bool:
        """A quick test that ignores the labels and context lines that `span` needs."""
        start, end = span
        new_length = end - start - _measure_overlap(span, self._labels)
        return new_length <= self.remaining_chars and not _measure_overlap(span, self.excluded)

    def add(self, span: Span, node: Node, *extra_context: Span) -> bool:
        """Add `span` with the context lines of `node`. Return False if they do not fit."""
        if not self.can_fit(span):
            return False
        labels = self._extend_labels(span, node, *extra_context)
        text = self._render(labels)
        if len(text) > self.budget:
            return False
        self.spans.append(span)
        self._labels = labels
        self.text = text
        return True

    def add_prefix(self, span: Span, node: Node, min_end: int) -> int:
        """Add the longest prefix of `span` that fits and passes `min_end`. Return its end, or 0."""
        start, end = span
        max_chars = min(end, start + self.remaining_chars) - min_end
        while max_chars > 0:
            end = find_page_end(self.markdown, min_end, max_chars)
            if self.add((start, end), node):
                return end
            excess = len(self._render(self._extend_labels((start, end), node))) - self.budget
            max_chars = end - min_end - excess if excess > 0 else 0
        return 0

    def _extend_labels(self, span: Span, node: Node, *extra_context: Span) -> dict[Span, str]:
        context = [*_get_context_spans(node), *extra_context]
        for fence in filter(None, map(self._find_fence, span)):
            last_line_start = self.markdown.rfind("\n", 0, fence.end) + 1
            context += [get_header_span(fence), (last_line_start, fence.end)]
        return dict.fromkeys(context, "") | self._labels | {span: self._format_label(span, node)}

    def _format_label(self, span: Span, node: Node) -> str:
        source = self.tree.source
        fields = [f"start_index={source.get_start_index(span[0])}"] if source.shows_offsets else []
        if node.node_type is NodeType.MEMBER:
            fields.append(escape_markdown(get_json_path(node)))
        return f"[{', '.join(fields)}]" if fields else _ELLIPSIS

    def _find_fence(self, offset: int) -> Node | None:
        """The outermost code block that `offset` would split."""
        fences = self._find_node(offset).get_lineage(NodeType.CODE)
        outermost = fences[-1] if fences else None
        return outermost if outermost and outermost.start < offset < outermost.end else None

    def _is_continuation(self, run: _Run, start: int) -> bool:
        """Whether `start` adjoins `run`. A closing fence must not take the label of later text."""
        if not _SEPARATOR_PATTERN.fullmatch(self.markdown, min(run.end, start), start):
            return False
        if run.label or start < run.end:
            return True
        return bool(self._find_fence(start) or not self._find_fence(run.start))

    def _merge_spans(self, labels: dict[Span, str]) -> list[_Run]:
        runs: list[_Run] = []
        for (start, end), label in sorted(labels.items()):
            run = _Run(start, end, label)
            if runs and self._is_continuation(runs[-1], start):
                previous = runs.pop()
                run = _Run(previous.start, max(previous.end, end), previous.label or label)
            runs.append(run)
        # A label in a code block moves up past context lines, to stand before the opening fence.
        for run, previous in itertools.pairwise(reversed(runs)):
            if not previous.label and self._find_fence(run.start):
                previous.label, run.label = run.label, previous.label
        return runs

    def _render(self, labels: dict[Span, str]) -> str:
        output = ""
        previous_end = 0
        for run in self._merge_spans(labels):
            output += self._format_gap(previous_end, run)
            output += escape_labels(self.markdown[run.start : run.end].rstrip())
            previous_end = run.end
        output += self._format_cut(previous_end)
        return output.lstrip("\n")

    def _format_gap(self, previous_end: int, run: _Run) -> str:
        """The text between the run that ends at `previous_end` and `run`."""
        is_on_same_line = previous_end and self.markdown.find("\n", previous_end, run.start) < 0
        if is_on_same_line and "$" not in run.label:  # JSON paths are always shown.
            return f" {_ELLIPSIS} "
        if fence := self._find_fence(run.start):
            return self._format_code_gap(fence, run.label)
        is_next_line = self.markdown[run.start - 2 : run.start].count("\n") == 1
        separator = "\n" if is_next_line else "\n\n"
        if run.label == _ELLIPSIS:
            return f"{separator}{_ELLIPSIS}{separator}" if previous_end else ""
        label_line = run.label and run.label + separator
        return f"{self._format_cut(previous_end)}{separator}{label_line}"

    def _format_code_gap(self, fence: Node, label: str) -> str:
        """A label never stands inside a code block: the block is closed before it, and reopened."""
        gap = f"\n{_ELLIPSIS}\n"
        if label in ("", _ELLIPSIS):
            return gap
        start, end = get_header_span(fence)
        opening = self.markdown[start:end]
        closing = re.sub("[^>`~]", " ", opening).rstrip()
        return f"{gap}{closing}\n\n{label}\n\n{opening}{gap}"

    def _format_cut(self, end: int) -> str:
        """An ellipsis if `end` is inside a block, or parts an introduction from its content."""
        node = self._find_node(end)
        block_end = node.end if node.node_type in INTRO_NODE_TYPES else node.block_end
        is_cut = node.start < end and _NON_SPACE_PATTERN.search(self.markdown, end, block_end)
        return f" {_ELLIPSIS}" if is_cut else ""


def _measure_overlap(span: Span, others: Iterable[Span]) -> int:
    first, last = span
    overlap = 0
    for start, end in others:
        if start < last and first < end:
            overlap += min(last, end) - max(first, start)
    return overlap
