"""The published scoreboard says what its saved results and traces show."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from forgetcheck.model.judge import judge
from forgetcheck.traces.files import read_trace

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "scoreboard.md"
RESULTS = ROOT / "docs" / "scoreboard"


def test_the_page_is_what_the_saved_results_give(tmp_path):
    shutil.copytree(RESULTS, tmp_path / "scoreboard")
    command = [sys.executable, "-m", "benchmarks.scoreboard", "--page-only", "--docs", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    assert (tmp_path / "scoreboard.md").read_bytes() == PAGE.read_bytes()


def test_every_link_leads_to_a_file():
    links = re.findall(r"\]\((scoreboard/[^)]+)\)", PAGE.read_text(encoding="utf-8"))
    assert links
    assert [link for link in links if not (PAGE.parent / link).is_file()] == []


def test_a_places_stars_are_shown_and_not_read_as_emphasis():
    html = MarkdownIt().enable("table").render(PAGE.read_text(encoding="utf-8"))
    assert ">roots/*/memories/*.md</a>" in html


def test_every_trace_breaks_the_rule_that_it_is_shown_for():
    shown = [
        (summary.parent / finding["trace"], finding["rule"])
        for summary in RESULTS.glob("*/summary.json")
        for finding in json.loads(summary.read_text())["findings"]
    ]
    assert {file for file, _ in shown} == set(RESULTS.glob("*/*.jsonl")) != set()
    for file, rule in shown:
        trace = read_trace(file)
        violations = judge(trace.operations, trace.store, canaries=True).violations
        assert rule in {violation.rule for violation in violations}, file


def test_nothing_names_a_machines_folders_or_ports():
    local = re.compile(r"/(tmp|dev/shm|home|root|var|Users)/|127\.0\.0\.1|localhost")
    assert [file for file in RESULTS.glob("*/*") if local.search(file.read_text())] == []
