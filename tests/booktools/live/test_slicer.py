"""A cell's prelude has all that the cell needs, and little else."""

import random

import pytest

from booktools.live.slicer import Flow
from booktools.live.statements import joined, statements, without_library


def prelude(page, cell):
    flow = Flow()
    for statement in statements(page):
        flow.add(statement)
    return joined(flow.prelude([*statements(cell)])[0])


def result(*pieces):
    names = {}
    for piece in pieces:
        exec(piece, names)
    return repr(names["result"])


# The lines of a page, and what a cell then works out. It does not need the lines that end in #.
PAGES = [
    ("x = 1 #|x = 2|y = 3 #", "x"),
    ("x = 1|x = x + 1|print(x) #|assert x == 2 #|x #", "x"),
    ("k = 1 #|def f():|    return k|k = 2", "f()"),
    ("def f():|    return g()|def g():|    return 1", "f()"),
    ("k = 1|def f(a=k):|    return a|k = 2 #", "f()"),
    ("k = 1|f = lambda: k|g = [f]|k = 2", "g[0]()"),
    ("def make():|    return lambda: k|f = make()|k = 2", "f()"),
    ("x = 1 #|def f(x):|    y = x|    return y|y = 2 #", "f(3)"),
    ("x = 1 #|xs = [2]", "[x for x in xs]"),
    ("x = [1]", "[x for x in x]"),
    ("x = [0]|x[0] = 1|x.append(2)|x += [3]|del x[0]|y = len(x) #", "x"),
    ("x = [1, 2]|last = x.pop()", "x"),
    ("x = []|y = x|y.append(1)", "x"),
    ("x = []|y = {'a': x}|x.append(1)", "y"),
    ("x = []|y = []|y.append(x)|x.append(1)", "y"),
    ("x = [[]]|for row in x:|    row.append(1)", "x"),
    ("x = []|y = x #|y = [] #|y.append(1) #", "x"),
    ("x = []|def f():|    x.append(1)|n = f()", "x"),
    ("x = []|def f(a):|    a.append(1)|n = f(x)", "x"),
    ("x = []|def f():|    return x|y = f()|y.append(1)", "x"),
    ("x = []|def f(a):|    return a|y = f(x)|y.append(1)", "x"),
    ("x = []|def f(a=x):|    a.append(1)|n = f()", "x"),
    (
        "def m(n):|    def f():|        nonlocal n|        n += 1|        return n|    return f"
        "|f = m(0)|f()",
        "f()",
    ),
    ("x = 1|def show(a): #|    print(a) #|show(x) #", "x"),
    ("x = []|def f(a):|    a.append(1)|def g():|    f(x)|g()", "x"),
    ("import heapq|x = []|def f(a):|    heapq.heappush(a, 1)|f(x)", "x"),
    ("x = 0|def f():|    global x|    x = 1|f()", "x"),
    ("class A:|    def f(self):|        self.n = k|a = A()|k = 1|b = a.f()", "a.n"),
    ("n = 1 #|class A:|    n = 2|    m = n", "A.m"),
    ("x = 1|if False:|    x = 2", "x"),
    ("x = 1 #|if True:|    x = 2|else:|    x = 3", "x"),
    ("x = 1|for x in []:|    pass", "x"),
    ("i = 1 #|t = 0|for i in (1, 2):|    t += 2 * i", "t"),
    ("x = 1|try:|    x = 1 / 0|except ZeroDivisionError as e:|    pass", "x"),
    ("assert (x := 1)", "x"),
    ("match [1]:|    case [x]:|        pass", "x"),
    ("def twice(f):|    return lambda: 2 * f()|# A comment|@twice|def g():|    return 1", "g()"),
    ("import io|with io.StringIO('a') as f:|    x = f.read()  # all", "x"),
    ("a, b = (n for n in (1, 2))|print(a) #", "a"),
    ("n, it = 1, (n for n in (1, 2))|first = next(it)", "next(it)"),
    ("it = iter([1, 2])|first = next(it)", "next(it)"),
    ("import random|random.seed(0)|a = random.random()", "random.random()"),
    ("import numpy as np|rng = np.random.default_rng(0)|a = rng.normal()", "rng.normal()"),
    ("import numpy as np|a = np.ones((2, 2))|np.fill_diagonal(a, 0)|b = a.T|b[0, 1] = 5", "a"),
    ("import sympy as sp|x = sp.Symbol('x')|sp.expand(x) #", "x"),
]


@pytest.mark.parametrize(("lines", "expression"), PAGES)
def test_the_prelude_is_the_lines_that_are_needed(lines, expression):
    page, cell = lines.replace("|", "\n"), f"result = {expression}"
    found = prelude(page, cell)
    assert result(found, cell) == result(page, cell)
    needed = [line for line in lines.split("|") if not line.endswith("#")]
    assert [*filter(None, found.split("\n"))] == needed


def test_imports_are_cut_to_the_names_used():
    page = (
        "import os, re as r\nfrom math import (\n    cos,\n    pi as p,\n    sin,\n)\na = 1; b = 2"
    )
    assert prelude(page, "r, p, sin, b") == "import re as r\nfrom math import pi as p, sin\nb = 2"


def test_a_function_that_the_cell_only_defines_can_be_called():
    assert prelude("k = 1\nm = 2\nn = 3", "def f():\n    return k + m\nm = 0") == "k = 1"


STEPS = [
    "{n} = {m} + 1",
    "{n}, {m} = {m}, 7",
    "{n} += sum({x})",
    "{n} = {f}()",
    "{n} = {x}.pop() if len({x}) > 1 else 0",
    "{x} = [{n}]",
    "{x} = {y}",
    "{x} = [{n} + {m} for {n} in {y}]",
    "{x}[0] = {n}",
    "{x}.append({n})",
    "{x} += [{m}]",
    "box = [{x}, {y}]",
    "{x} = box[0]",
    "box[1].append({n})",
    "box[0] = {x}",
    "{f} = {g}",
    "{f} = lambda: {n} + sum({x})",
    "{f}()",
    "def {f}({n}={m}):\n    return {n} + {m}",
    "def {f}():\n    {x}.append(1)\n    return {n}",
    "def {f}():\n    global {n}\n    {n} += 1\n    return 0",
    "def {f}(own={x}):\n    own.append(2)\n    return len(own)",
    "def {f}():\n    global {x}\n    {x} = {y}\n    return 0",
    "def grow(some):\n    some.append({n})",
    "grow({x})",
    "if {n} % 2:\n    {m} = 0\n    {x} = {y}",
    "for {n} in {x}[1:]:\n    {m} += {n}",
    "for {x} in box:\n    {x}.append(3)",
    "assert {x}",
]
START = "a = 1\nb = 2\nc = 3\nu = [4]\nv = [5]\nw = [6]\nbox = [[7], [8]]\nf = g = int\ngrow = len"


def made_up(chance, step):
    kinds = {"nm": "abc", "xy": "uvw", "fg": "fg"}
    return step.format(**{k: chance.choice(names) for keys, names in kinds.items() for k in keys})


def test_on_made_up_pages_prelude_and_cell_give_what_the_whole_page_gives():
    chance, kept, written = random.Random(0), 0, 0
    for _ in range(500):
        steps = [made_up(chance, step) for step in chance.choices(STEPS, k=14)]
        page = "\n".join([START, *steps[:-2]])
        asked = made_up(chance, chance.choice(["{n}", "{x}", "{f}()", "box"]))
        cell = "\n".join([*steps[-2:], f"result = {asked}"])
        found = prelude(page, cell)
        assert result(found, cell) == result(page, cell), f"{page}\n# The cell\n{cell}"
        kept, written = kept + len(found), written + len(page)
    assert kept < 0.7 * written  # keeping the whole page would pass the rest


@pytest.mark.parametrize(
    ("code", "rest"),
    [
        ('claim("é", p, library=f(x, y))', 'claim("é", p)'),
        ("claim(a, library=(b), twin=t)", "claim(a, twin=t)"),
        ("claim(\n    a,\n    library=[\n        b,\n    ],  # c\n)", "claim(\n    a,\n)"),
        ("claim(\n    a, twin=t, library=b\n)", "claim(\n    a, twin=t\n)"),
        (
            "claim(a, library=b)\nf(library=c)\nclaim(d, library=e)",
            "claim(a)\nf(library=c)\nclaim(d)",
        ),
    ],
)
def test_a_claims_library_is_left_out(code, rest):
    assert without_library(code) == rest
