"""The examples in docstrings, the README and the docs, and the files that scripts write."""

import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import msops
from msops.kernels import coefficients, fit

from .processes import ROOT, run_python

pytestmark = pytest.mark.level1

MODULES = [
    module.name
    for package in (msops.ops, msops.nn, msops.numpy, msops.train)
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + ".")
]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if "```python" in page.read_text("utf-8")
]


def test_docstring_examples():
    names = {"msops": msops, "np": np, "nn": msops.nn, "ops": msops.ops, "Tensor": msops.Tensor}
    outcomes = [doctest.testmod(importlib.import_module(name), globs=dict(names)) for name in MODULES]
    assert sum(outcome.failed for outcome in outcomes) == 0
    assert sum(outcome.attempted for outcome in outcomes) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_examples(page, tmp_path):
    """A page's Python blocks are one program, which prints the page's `text` blocks. `...` stands for anything."""
    blocks = re.findall(r"^```(python|text)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    program, expected = ("".join(text for kind, text in blocks if kind == wanted) for wanted in ("python", "text"))
    (tmp_path / "example.py").write_text(program, "utf-8")
    output = run_python("-c", f"import os, runpy, msops; os.chdir({str(tmp_path)!r}); runpy.run_path('example.py')")
    assert doctest.OutputChecker().check_output(expected, output, doctest.ELLIPSIS), output


def test_the_example_program():
    assert "KthValue:\n[1.0314131 1.8884239]" in run_python("-m", "msops.examples.five_operators")


def test_the_coefficients_are_what_the_script_derives():
    assert Path(coefficients.__file__).read_text() == fit.module_text()


def test_the_reference_is_what_the_script_writes():
    pages = runpy.run_path(str(ROOT / "docs/make_reference.py"))["pages"]()
    stale = [name for name, text in pages.items() if (ROOT / "docs/reference" / name).read_text("utf-8") != text]
    assert not stale, "run python docs/make_reference.py"


def test_links_between_pages():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
        for target in re.findall(r"\]\(([\w./-]+)[#)]", prose):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
