"""The docs' `python` and `bash` blocks run in order in an empty folder; `py` and `sh` blocks do not."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import Server, clean_environment

ROOT = Path(__file__).parent.parent
PAGES = {str(page.relative_to(ROOT)): page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(name):
    return [block for block in FENCED.findall(PAGES[name].read_text()) if block[0] in ("python", "bash")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("docs") / "harvest.db") as server:
        yield server.url


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name)])
def test_the_examples_run(name, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    namespace = {"__name__": "example"}
    for language, code in examples(name):
        code = code.replace("http://127.0.0.1:8000", url)
        if language == "python":
            exec(code, namespace)
        else:
            environment = clean_environment(PATH=path, HOME=str(tmp_path), XDG_DATA_HOME=str(tmp_path))
            subprocess.run(["bash", "-euo", "pipefail", "-c", code], env=environment, check=True)


@pytest.mark.parametrize("name", PAGES)
def test_the_links_lead_somewhere(name):
    page = PAGES[name]
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert target.suffix != ".md" or anchor in anchors(target), f"{file}#{anchor}"
