"""Runs the snippets of documentation pages as one Python session."""

import doctest
import re
from pathlib import Path

import numpy as np

DOCS = Path(__file__).parents[2] / "docs"
COURSE = sorted((DOCS / "course").glob("[0-9]*.md"), key=lambda page: int(page.name.partition("-")[0]))
SOLUTIONS = DOCS / "course" / "solutions.md"


def run_snippets(pages):
    """Returns the session's variables. Raises AssertionError if any output differs from the page's."""
    session, report = {"__name__": "snippets"}, []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    with np.printoptions():
        for page in pages:
            text = re.sub(r"(?m)^```$", "", page.read_text(encoding="utf-8"))  # a fence ends an output
            test = doctest.DocTestParser().get_doctest(text, session, page.name, str(page), 0)
            assert test.examples, f"{page.name} has no snippets"
            runner.run(test, out=report.append, clear_globs=False)
            session.update(test.globs)
    assert not report, "".join(report)
    return session
