"""Finds a student's answer to a task, without running anything."""

import ast
from dataclasses import dataclass
from itertools import takewhile

from encoder_lib.diagnose.files.sources import remembered
from encoder_lib.diagnose.files.worksheets.cells import Worksheet
from encoder_lib.diagnose.files.worksheets.statements import (
    Statement,
    imported_names,
    needed,
    statements_of,
)
from encoder_lib.diagnose.files.worksheets.tasks import Task
from encoder_lib.diagnose.problems import Line, Problem
from encoder_lib.diagnose.report import Report
from encoder_lib.messages import text

STUB = {"raise NotImplementedError", "raise NotImplementedError()"}


@dataclass(frozen=True)
class Version:
    """One definition, with the `code` to run for it. With a `problem` it is not run."""

    name: str
    line: Line
    code: list[Statement]
    problem: Problem | None
    notes: list[str]
    is_sure: bool  # that it is meant as the answer; if not, it counts only if it is correct


@dataclass(frozen=True)
class Answer:
    """`versions` starts with the last. `otherwise` is the report if none of them counts."""

    task: Task
    versions: list[Version]
    otherwise: Report
    sources: dict[str, str]  # by file name, for the lines that a report shows


def refusal(kind: str, line: Line | None = None, **values: object) -> Problem:
    return Problem(kind, text(f"worksheets.problem.{kind}", **values), line)


def answers_in(sheet: Worksheet) -> list[Answer]:
    cells = [cell for cell in sheet.cells if cell.is_code]
    sources: dict[str, str] = {}
    for cell in cells:
        before = sources.get(cell.file, "")
        sources[cell.file] = before + "\n" * (cell.above - before.count("\n")) + cell.source
    for file, source in sources.items():
        remembered(file, source)
    code = [statement for cell in cells for statement in statements_of(cell)]
    searches = [Search(task, sheet, code) for task in sheet.tasks]
    return [Answer(each.task, each.versions(), each.otherwise(), sources) for each in searches]


class Search:
    def __init__(self, task: Task, sheet: Worksheet, code: list[Statement]) -> None:
        self.task, self.sheet, self.code = task, sheet, code
        self.siblings = [each for each in sheet.tasks if each.name != task.name]
        self.own = [each for each in code if each.cell.exercise == task.label]
        self.bindings = [each for each in code if task.name in each.binds]
        names = [name for each in sheet.tasks for name in each.examples]
        firsts = {name: next((s for s in code if name in s.binds), None) for name in names}
        self.examples = {found: name for name, found in firsts.items() if found}

    def versions(self) -> list[Version]:
        """Those of the task's name, and then those of other names that might be meant as it."""
        written, found = self._by_name(), []
        end = len(self.code)
        for each in reversed(written):
            found += self._readings(self.task.name, each, end, is_sure=True)
            end = self.code.index(each)
        for each in reversed(self._renamed()):
            is_sure = not written and self._is_alike(each) and not self._is_a_helper(each)
            found += self._readings(min(each.binds), each, len(self.code), is_sure)
        return found

    def otherwise(self) -> Report:
        task, names = self.task, {each.name for each in self.sheet.tasks}
        broken = [each.problem for each in self.own if each.problem and not each.binds & names]
        others = [min(each.binds) for each in self._renamed()]
        if any(cell.defines(task.name) for cell in self.sheet.cells if not cell.is_code):
            found = refusal("in-text", name=task.name)
        elif broken:
            found = broken[0]
        elif others and not self.bindings:
            found = refusal("renamed", name=task.name, others=", ".join(others))
        else:
            key = "untouched" if self.bindings else "absent"
            found = Problem("unwritten", text(f"worksheets.problem.{key}", name=task.name))
        return Report(task.part, "unchecked", problem=found)

    def _by_name(self) -> list[Statement]:
        """Another exercise may use the name for its own answer, or for a helper."""
        written = [each for each in self.bindings if not self._is_untouched(each)]
        written = [each for each in written if each in self.own or _is_a_function(each)]
        written = [each for each in written if not self._is_a_siblings(each)]
        here = [each for each in written if each.cell.exercise in (self.task.label, None)]
        if here:
            return [each for each in here if self._fits(each)] or here
        has_starter = any(map(self._is_untouched, self.bindings))
        written = [each for each in written if not (has_starter and self._is_a_helper(each))]
        return [each for each in written if self._fits(each)]

    def _renamed(self) -> list[Statement]:
        """Just below the exercise, too, if it has the starter's parameters."""
        start = self.code.index(self.own[-1]) + 1 if self.own else len(self.code)
        below = takewhile(lambda each: each.cell.exercise is None, self.code[start:])
        return list(filter(self._might_be_it, [*self.own, *filter(self._is_alike, below)]))

    def _is_untouched(self, statement: Statement) -> bool:
        """Or as good as: a body that does nothing."""
        node = statement.node
        if isinstance(node, ast.FunctionDef) and set(_body(node)) <= STUB:
            return True
        return statement.is_definition and _body(node) == _body(self.task.definition)

    def _is_a_helper(self, statement: Statement) -> bool:
        beside = [each for each in self.code if each.cell.exercise == statement.cell.exercise]
        return any(each.is_definition and each.reads & statement.binds for each in beside)

    def _is_a_siblings(self, statement: Statement) -> bool:
        """It has the parameters of another task, and cannot do without those that this lacks."""
        if not (arguments := _arguments(statement.node)):
            return False
        names = _names(arguments)
        required = names[: len(names) - len(arguments.defaults)]
        theirs = (_parameters(each.definition) for each in self.siblings)
        return required != _parameters(self.task.definition) and required in theirs

    def _fits(self, statement: Statement) -> bool:
        arguments, count = _arguments(statement.node), len(_parameters(self.task.definition))
        if arguments is None:
            return True
        most = len(_names(arguments))
        return most - len(arguments.defaults) <= count and (count <= most or bool(arguments.vararg))

    def _might_be_it(self, statement: Statement) -> bool:
        if type(statement.node) is not type(self.task.definition):
            return False
        if statement.binds & {self.task.name, *self.examples.values()}:
            return False
        if statement.binds & {each.name for each in self.siblings}:  # one name for two answers
            return self._is_alike(statement) and not self._is_untouched(statement)
        ruled_out = self._is_untouched(statement) or self._is_a_siblings(statement)
        return self._fits(statement) and not ruled_out

    def _is_alike(self, statement: Statement) -> bool:
        return _parameters(statement.node) == _parameters(self.task.definition)

    def _readings(self, name: str, answer: Statement, limit: int, is_sure: bool) -> list[Version]:
        """With its helpers as they are at the end of its cell; and as later cells redefine them."""
        end = min(limit, 1 + max(at for at, e in enumerate(self.code) if e.cell is answer.cell))
        first = needed(answer, self.code, end)
        later = [
            each
            for each in self.code[end:limit]
            if each in self.own or (each.cell.exercise is None and each.is_definition)
        ]
        rest = [each for each in self.code[end:] if each not in later]
        second = needed(answer, [*self.code[:end], *later, *rest], end + len(later))
        readings = [first] if first == second else [first, second]
        return [self._version(name, answer, code, is_sure) for code in readings]

    def _version(self, name: str, answer: Statement, code: list[Statement], sure: bool) -> Version:
        task, line = self.task, answer.line
        use = Statement(answer.cell, ast.Expr(ast.Name(name)), set(), {name})
        imported = sorted(imported_names([*code, use]))
        free = [e for e in code if e.is_definition and e.cell.exercise is None and e is not answer]
        borrowed = [each for each in imported if task.is_ready_made(each)]
        borrowed += [n for each in code if (n := self.examples.get(each)) and n in task.examples]
        if not answer.is_definition:  # it may be an instance of one of the chapter's classes
            borrowed += [min(e.binds) for e in reversed(free) if isinstance(e.node, ast.ClassDef)]
        problems = [each.problem for each in code if each.problem]
        problems += [refusal("borrowed", line, name=name, other=each) for each in borrowed]
        helpers = [each for each in imported if each.startswith("encoder_lib.")]
        helpers = [each for each in helpers if not each.startswith("encoder_lib.diagnose")]
        helpers += [min(each.binds) for each in free if isinstance(each.node, ast.FunctionDef)]
        notes = [text("worksheets.note.renamed", name=name, asked=task.name)] * (name != task.name)
        if helpers and not problems:
            notes.append(text("worksheets.note.helpers", names=", ".join(helpers)))
        return Version(name, line, code, next(iter(problems), None), notes, sure)


def _is_a_function(statement: Statement) -> bool:
    """Or a class. Outside its exercise, a task's name may as well be given to a result."""
    is_named = isinstance(getattr(statement.node, "value", None), ast.Lambda | ast.Name)
    return statement.is_definition or is_named or statement.problem is not None


def _arguments(node: ast.AST) -> ast.arguments | None:
    """A function's, or those of a class's `__init__`."""
    if isinstance(node, ast.ClassDef):
        node = next((each for each in node.body if getattr(each, "name", "") == "__init__"), node)
    return node.args if isinstance(node, ast.FunctionDef) else None


def _names(arguments: ast.arguments) -> list[str]:
    return [each.arg for each in (*arguments.posonlyargs, *arguments.args) if each.arg != "self"]


def _parameters(node: ast.AST) -> list[str]:
    return _names(arguments) if (arguments := _arguments(node)) else []


def _body(node: ast.AST) -> list[str]:
    """A definition's lines, without comments, docstrings, annotations, `pass` and `...`."""
    lines = []
    for each in getattr(node, "body", []):
        if isinstance(each, ast.FunctionDef):
            lines += [each.name, *_body(each)]
        elif not isinstance(each, ast.Pass) and not (
            isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
        ):
            lines.append(ast.unparse(each))
    return lines
