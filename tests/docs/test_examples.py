"""The `console` blocks of the manual print what they show."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
END = "\x1e"


def examples(page):
    """Each command of a page, with its output. A line that ends in `|` or `\\` goes on in the next."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return re.findall(r"^\$ ((?:.*[|\\]\n)*.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.MULTILINE)


@pytest.fixture
def checkout(parquetfs, tmp_path):
    """As much of a built checkout as the examples use, with copies of the sample tables at its top."""
    shutil.copytree(ROOT / "packaging/sample", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "packaging/sample", tmp_path / "packaging/sample")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/parquetfs").symlink_to(parquetfs.path)
    yield tmp_path
    for left in re.findall(rf" ({re.escape(str(tmp_path))}/\S+) ", Path("/proc/self/mounts").read_text()):
        subprocess.run(["fusermount3", "-u", "-z", left], timeout=60, check=True)


def expected_statuses(command, output):
    if output.startswith("parquetfs: "):
        return {"0", "1", "2"}
    if command.startswith("parquetfs why "):
        return {"0"} if re.match(r".* (is fine|can be read)\n", output) else {"1"}
    # diff says with status 1 that it found differences.
    return {"1"} if command.startswith("diff ") else {"0"}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_commands_print_what_the_page_shows(checkout, page):
    shown = examples(page)
    script = "exec 2>&1\n" + "".join(f"{command}\nprintf '{END}%d{END}' $?\n" for command, _ in shown)
    environment = {"PATH": f"{checkout}/build:{os.defpath}", "LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        ["bash", "-c", script], cwd=checkout, env=environment, capture_output=True, text=True, timeout=120, check=True
    )
    parts = done.stdout.split(END)
    for (command, expected), printed, status in zip(shown, parts[:-1:2], parts[1::2], strict=True):
        assert printed == expected, command
        assert status in expected_statuses(command, expected), command


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
