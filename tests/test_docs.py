"""The docs' snippets run as they stand, each page in order in an empty folder, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md"), *ROOT.glob("protos/*/*.md")]
SNIPPET = re.compile(r"(<!-- not run: .+ -->\n)?```(python|bash)\n((?s:.*?))^```", re.MULTILINE)
RUNNER = "import subprocess\nnames = {'__name__': '__main__'}\n"


def snippets(page):
    return [(language, code) for excused, language, code in SNIPPET.findall(page.read_text()) if not excused]


def by_name(pages):
    return pytest.mark.parametrize("page", sorted(pages), ids=lambda page: str(page.relative_to(ROOT)))


@by_name(filter(snippets, PAGES))
def test_the_snippets_run(page, start_service, tmp_path):
    address, script = start_service().address, RUNNER
    for language, code in snippets(page):
        code = code.replace("Client()", 'Client("localhost:50051")').replace("localhost:50051", address)
        shell = f"subprocess.run(['bash', '-euo', 'pipefail', '-c', {code!r}], check=True)\n"
        script += f"exec({code!r}, names)\n" if language == "python" else shell
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"PATH": path, "LEGATO_TARGET": address, "LEGATO_SQLITE_PATH": str(tmp_path / "store.sqlite3")}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@by_name(PAGES)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor
