"""The teacher's table of checker exercises is held to the book."""

import ast
import re

import pytest

from booktools.editions import ROOT, read
from booktools.site.unseen import without_checks
from encoder_lib.diagnose.catalogue import SECTIONS
from encoder_lib.diagnose.files.worksheets.tasks import TASKS
from tests.book.filling import code_of

EXERCISE = re.compile(
    r"^```\{exercise(-start)?\}.*\n:label: (\S+)\n(?s:(.*?))^```(?(1)\{exercise-end\}|$)", re.M
)


def test_the_table_has_every_exercise_that_uses_the_checker():
    found = {
        (page.stem, label)
        for page in (ROOT / "book" / "en").glob("*.md")
        for _, label, words in EXERCISE.findall(read(page))
        if re.search(r"\b(diagnose|examine)[`(]", words)
    }
    assert found == {(task.chapter, task.label) for task in TASKS}


def test_the_table_knows_which_exercises_ask_for_numpy_and_loops():
    for task in TASKS:
        found = EXERCISE.findall(read(ROOT / "book" / "en" / f"{task.chapter}.md"))
        [words] = [
            words.partition("```{code")[0] for _, label, words in found if label == task.label
        ]
        assert task.in_numpy == ("in NumPy" in words), task.title
        assert bool(task.loops) == ("a loop" in words), task.title


@pytest.mark.parametrize("chapter", sorted({task.chapter for task in TASKS}))
def test_the_table_has_the_books_starters_and_examples(chapter):
    cells = without_checks([cell for cell in code_of(chapter) if not cell.solution])
    code = [(cell.exercise, node) for cell in cells for node in ast.parse(cell.code).body]
    tasks = [task for task in TASKS if task.chapter == chapter]
    calls = [(label, ast.unparse(node)) for label, node in code if label]
    assert [each for each in calls if each[1].startswith(("diagnose(", "examine("))] == [
        (t.label, f"examine({t.name}{tuple(t.sizes[0])})")
        if t.sizes
        else (t.label, f"diagnose('{t.part}', {t.name})")
        for t in tasks
    ]
    for task in tasks:
        [(label, starter)] = [each for each in code if getattr(each[1], "name", "") == task.name]
        assert (label, ast.unparse(starter)) == (task.label, ast.unparse(task.definition))
        assert set(task.tried) <= SECTIONS.keys()
    functions = [node for _, node in code if isinstance(node, ast.FunctionDef)]
    names = {task.name for task in tasks}
    examples = {f.name for f in functions if any(could_pass_for(f, task) for task in tasks)}
    assert examples - names == {name for task in tasks for name in task.examples}


def could_pass_for(function, task):
    if task.sizes:
        return False
    ours, theirs = ([each.arg for each in f.args.args] for f in (function, task.definition))
    takes_all = len(ours) == len(theirs) or function.args.vararg
    return ours[:2] == theirs[:2] and takes_all
