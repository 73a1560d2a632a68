"""Where the runs in a trace begin and end."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from esd_otel.model import Run, Span, Step
from esd_otel.settings import Settings
from esd_otel.traces import names
from esd_otel.traces.requests import find_requests
from esd_otel.traces.runs import build_run
from esd_otel.traces.tree import Tree, marks_a_run, start_order

MAX_NESTED_RUNS = 8
"""A recommendation nested deeper than this counts towards those around it, but is not assessed by itself."""
_WORK = ("llm", "agent", "tool")


class Assembly(NamedTuple):
    runs: list[Run]
    lone_calls: int
    """LLM requests that belong to no run."""
    has_agent_work: bool


def assemble(spans: Iterable[Span], settings: Settings) -> Assembly:
    """The runs in one trace's spans, in the order they started."""
    tree = Tree(spans)
    tree.cut_cycles()
    busy = [top for top in tree.tops if any(step.kind in _WORK or marks_a_run(step.span) for step in tree.walk(top))]
    orphans = {top.span.span_id: top for top in busy if not _stands_alone(top, only=len(busy) == 1)}
    tops = [top for top in busy if top.span.span_id not in orphans]
    # Work whose parent is missing still belongs to the run that was going on at the time.
    remote = [top for top in tops if top.span.parent_id and not marks_a_run(top.span)]
    adopted = _adopt(
        [*orphans.values(), *remote], [top for top in tops if not top.span.parent_id or marks_a_run(top.span)], tree
    )

    roots: dict[str, Step] = {}
    lone_calls = 0
    strays = []
    for top in busy:
        if top.span.span_id in adopted:
            continue
        marked, outside = _marked_roots(top, tree)
        roots |= marked
        if top.span.span_id in marked:
            continue
        if marked and not any(step.kind in ("agent", "tool") for step in outside):
            lone_calls += len(find_requests(outside, tree.parent))
        elif top.span.span_id in orphans:
            strays.append(top)
        elif top.kind == "llm":
            lone_calls += len(find_requests(outside, tree.parent))
        elif top.kind != "tool" or any(step.kind in _WORK for step in outside[1:]):
            roots[top.span.span_id] = top

    runs = [build_run(root, tree, roots, settings) for root in sorted(roots.values(), key=start_order)]
    if strays:
        runs.append(build_run(_stand_in_root(strays, tree), tree, roots, settings, whole=False))
    return Assembly(runs, lone_calls, bool(busy))


def run_at(root_id: str, spans: Iterable[Span], settings: Settings) -> Run:
    """The run under one span, which may still be open."""
    tree = Tree(spans)
    root = tree.steps[root_id]
    return build_run(root, tree, _marked_roots(root, tree)[0], settings)


def _stands_alone(top: Step, *, only: bool) -> bool:
    """Whether nothing above this span is still to come: it has no parent, or its parent is in another service."""
    span = top.span
    if span.parent_id is None or span.kind in ("server", "consumer"):
        return True
    if marks_a_run(span) and top.kind not in ("llm", "tool"):
        return True
    if span.remote_parent is not None:
        return span.remote_parent
    # Jaeger and older exporters don't say whether a parent is remote.
    return only and top.kind not in ("llm", "tool") and names.SPECIALIST not in span.attributes


def _marked_roots(top: Step, tree: Tree) -> tuple[dict[str, Step], list[Step]]:
    """The spans that say they are a run's root, and the steps under none of them."""
    roots: dict[str, Step] = {}
    outside = []
    enclosing: dict[str | None, tuple[Span, int]] = {}
    for step in tree.walk(top):
        span = step.span
        outer, depth = enclosing.get(tree.parent.get(span.span_id), (None, 0))
        if marks_a_run(span) and depth < MAX_NESTED_RUNS and not (outer and _inherits(span, outer)):
            roots[span.span_id] = step
            enclosing[span.span_id] = span, depth + 1
        elif outer:
            enclosing[span.span_id] = outer, depth
        else:
            outside.append(step)
    return roots, outside


def _inherits(span: Span, outer: Span) -> bool:
    """Baggage processors copy a root's attributes onto every span below it."""
    return span.scope != names.SCOPE and all(
        span.attributes.get(key) in (None, outer.attributes.get(key)) for key in names.MARKS
    )


def _adopt(orphans: list[Step], tops: list[Step], tree: Tree) -> set[str]:
    adopted: set[str] = set()
    if not orphans:
        return adopted
    homes = [root for top in tops if top.kind != "llm" for root in _marked_roots(top, tree)[0].values() or (top,)]
    homes.sort(key=start_order)
    for orphan in orphans:
        index = bisect_right(homes, orphan.span.start_ns, key=lambda home: home.span.start_ns)
        for home in reversed(homes[max(index - MAX_NESTED_RUNS, 0) : index]):
            if orphan.span.start_ns <= (home.span.end_ns or orphan.span.start_ns):
                tree.attach(orphan, home.span.span_id)
                adopted.add(orphan.span.span_id)
                break
    return adopted


def _stand_in_root(strays: list[Step], tree: Tree) -> Step:
    """The root that never came, spanning what did."""
    earliest = min(strays, key=start_order).span
    missing = earliest.parent_id if earliest.parent_id and earliest.parent_id not in tree.steps else "0" * 16
    marks = {key: earliest.attributes[key] for key in names.MARKS if key in earliest.attributes}
    end_ns = max(stray.span.end_ns or 0 for stray in strays)
    span = Span(earliest.trace_id, missing, None, "", earliest.start_ns, end_ns, marks, service=earliest.service)
    for stray in strays:
        tree.attach(stray, missing)
    return Step(span, "other", "(root never arrived)")
