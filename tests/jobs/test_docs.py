"""The examples of the README and the docs run as they stand."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need a cluster or a store, install or build the project, or wait for the reader. Other tests cover them.
NOT_RUN = re.compile(r"://|--spark |^make |^pip |^mrengine ui|^mrengine jobs kill")

TEXT = "it was the best\n" * 3
READERS_FILES = {
    "books/one.txt": TEXT,
    "huge.txt": TEXT,
    "input.txt": TEXT,
    "logs/web.log": "user=ann\nuser=bob\nuser=bob\n",
    "map.awk": '#!/usr/bin/awk -f\n{ for (i = 1; i <= NF; i++) print $i "\\t1" }\n',
    "sum.awk": '#!/usr/bin/awk -f\n{ sum[$1] += $2 } END { for (word in sum) print word "\\t" sum[word] }\n',
    "job.py": "from engine import Job\nfrom engine.lib import Sum, Words\njob = Job(Words(), Sum())\n",
}
# Patterns for what a page's commands print or write, given those files.
RESULTS = {
    "README.md": ["best\t3\n", TEXT, "user=bob\t2\n"],
    "commands.md": ["bob\t2\nann\t1\nit was the best\t3\nit was the\t3\nwas the best\t3\n(best\t3\n(.*\t3\n){3}){2}"],
    "compiled.md": [r"\('cimport', \d+\)"],
    "library.md": [r"California\t\d+\n"],
    "monitoring.md": ["succeeded .* wordcount", "MAP_OUTPUT_RECORDS +12"],
    "streaming.md": ["best\t3\n"],
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def program(page):
    return "\n".join(block for block in blocks(page, "python") if not NOT_RUN.search(block))


def script(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return "\n".join(line for line in lines if not NOT_RUN.search(line))


def run(command, folder, **options):
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "MRENGINE_HISTORY": str(folder / "history"),
        "CFLAGS": "-O0",
        "CXXFLAGS": "-O0",
    }
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, text=True, capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", list(filter(program, PAGES)), ids=lambda page: page.name)
def test_python_examples(page, tmp_path):
    """A comment after a print() is a line that it prints."""
    (tmp_path / "example.py").write_text(program(page), encoding="utf-8")
    printed = run([sys.executable, "example.py"], tmp_path)
    assert set(re.findall(r"print\(.*\) +# (.*)", program(page))) <= set(printed.splitlines())


@pytest.mark.parametrize("page", list(filter(script, PAGES)), ids=lambda page: page.name)
def test_shell_examples(page, write, tmp_path):
    for name, content in READERS_FILES.items():
        write(content, name)
    write(program(page), "phrases.py")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("build", "*.so"))
    for block in blocks(page, "cython"):  # the page's own source is built, in place of the longer one
        write(block, "examples/compiled/fast_words.pyx")
    if "mrengine jobs" in script(page):
        run(["mrengine", "wordcount", "books"], tmp_path)
    printed = run(["bash", "-e", "-o", "pipefail", "-c", script(page)], tmp_path)
    written = "".join(part.read_text() for part in tmp_path.glob("*/part-*"))
    assert [result for result in RESULTS.get(page.name, []) if not re.search(result, printed + written)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    assert [link for link in re.findall(r"\]\(([^)#:]+)[)#]", text) if not (page.parent / link).exists()] == []
