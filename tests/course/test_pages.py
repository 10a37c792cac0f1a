import ast
import re

import pytest

from tests.course.pages import COURSE, DOCS, SOLUTIONS, run_snippets

PAGES = [*COURSE, SOLUTIONS, DOCS / "course" / "README.md", DOCS / "model.md", DOCS / "gradcheck.md"]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("pages", [[*COURSE, SOLUTIONS], PAGES[-2:]], ids=["course", "reference"])
def test_every_snippet_prints_what_the_page_shows(pages):
    run_snippets(pages)


def test_the_second_part_can_follow_chapter_5():
    run_snippets([*COURSE[:5], *COURSE[8:]])


def test_a_wrong_number_is_noticed(tmp_path):
    (tmp_path / "page.md").write_text("```pycon\n>>> 1 + 1\n3\n```\n")
    with pytest.raises(AssertionError, match="Expected"):
        run_snippets([tmp_path / "page.md"])


@each_page
def test_no_python_escapes_the_tests(page):
    assert "```python" not in read(page)


def defined_names(scope):
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        if isinstance(node, ast.ClassDef):
            yield from (f"{node.name}.{name}" for name in defined_names(node))


@pytest.mark.parametrize(
    "page", [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))], ids=lambda p: p.name
)
def test_links_reach_their_file_heading_and_function(page):
    for text, link in re.findall(r"\[([^\[\]]+)\]\((?!https:)([^)\s]+)\)", read(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", read(target))
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}, link
        if target.suffix == ".py" and text.startswith("`"):
            assert text.strip("`") in {target.name, *defined_names(ast.parse(read(target)))}, link


@pytest.mark.parametrize("page", COURSE, ids=lambda page: page.name)
def test_each_chapter_is_listed_and_has_a_picture_and_a_link_to_code(page):
    assert f"({page.name})" in read(DOCS / "course" / "README.md")
    assert re.search(r"```mermaid|!\[", read(page))
    assert re.search(r"\]\(\.\./\.\./dualhgcn_np/\S+\.py\)", read(page))


@pytest.mark.parametrize("page", COURSE, ids=lambda page: page.name)
def test_each_solution_passes_the_very_check_that_its_exercise_fails(page):
    exercise = read(page).partition("## Exercise")[2]
    solution = read(SOLUTIONS).split("\n## ")[COURSE.index(page) + 1]
    (check, failure), *_ = re.findall(r">>> (check_.*\))\.(?:ok|failed)\n(.*)", exercise)
    assert failure not in ("True", "[]")
    assert f"{check}.ok\nTrue" in solution
