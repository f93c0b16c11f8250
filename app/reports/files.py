"""Writes the reports that were asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forgetcheck.gate.review import Review
from forgetcheck.reports.badge import render_badge
from forgetcheck.reports.html import render_html
from forgetcheck.reports.junit import render_junit
from forgetcheck.reports.markdown import render_markdown
from forgetcheck.spec.results import Result
from forgetcheck.traces.files import write_whole

RENDERERS = {"html": render_html, "junit": render_junit, "markdown": render_markdown, "badge": render_badge}


def write_reports(result: Result, review: Review | None, files: Mapping[str, Any]) -> list[Path]:
    """`files` maps a kind of report to its file, or to None. Returns the files written."""
    wanted = {kind: Path(files[kind]) for kind in RENDERERS if files.get(kind)}
    for kind, file in wanted.items():
        write_whole(file, RENDERERS[kind](result, review).encode())
    return list(wanted.values())
