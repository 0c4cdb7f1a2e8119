"""The Python examples in the README and the manual run, with a tiny backbone in place of the real one."""

import re
import shutil
from functools import partial
from pathlib import Path

import pytest

import vrdu
from vrdu import samples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{name}.md" for name in ("tuning", "labelling", "review", "documents"))]
)
def test_the_examples_run(page, tiny, tmp_path, monkeypatch):
    for folder in "labelled", "inbox":
        shutil.copytree(samples.FOLDER / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vrdu, "tune", partial(vrdu.tune, steps=2))
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        exec(example.replace("microsoft/layoutlm-base-uncased", tiny), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
