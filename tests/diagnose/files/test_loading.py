"""Of a file, only the imports, definitions and simple constants are run."""

import sys

import pytest
import torch

from encoder_lib.diagnose.files.importing import Project
from encoder_lib.diagnose.files.reasons import NotLoaded


def load(path):
    return Project(path).load()


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("a = b = 8\nx = a * b // 2\nx += 1", 33),
        ("words = {w: i for i, w in enumerate('a b c'.split())}\nx = len(words)", 3),
        ("x = torch.device('cpu' if torch.cuda.is_available() else 'cpu')", torch.device("cpu")),
        ("class C:\n def __init__(s, d=3): s.d = 2 * d\nc = C()\nc.d += 1\nx = c.d", 7),
        ("from dataclasses import dataclass\n@dataclass\nclass C:\n d: int\nx = C(4).d", 4),
        ("import sys\nme = sys.modules[__name__]\ny = 5\nx = me.y", 5),
        ("class C: pass\nC.f = lambda s: 6\ndef get(): return C().f()", 6),
        ("try:\n import absent\n x = 1\nexcept ImportError:\n x = 2", 2),
        ("if math.pi > 3:\n x = 1\nelse:\n x = 2", 1),
        ("if __name__ == '__main__':\n x = 9", 9),
        ("x = 1\nif __name__ == '__main__':\n x = int(input())", 1),
        ("def half(n): return n // 2\nx = half(8)", 4),
        ("c = {'d': 1}\nc.update(d=2)\nx = c['d']", 2),
        ("from math import pow\nx = repr_ = pow(2, 2).__class__.__name__", "float"),
        ("from fractions import Fraction\nimport absent\ndef get(n: absent.T = 3): return n", 3),
    ],
)
def test_a_simple_constant_is_set(write, source, value):
    module = load(write("a.py", source))
    assert (module.get() if "def get" in source else module.x) == value


@pytest.mark.parametrize(
    "source",
    [
        "MARK",
        "x = MARK",
        "for i in range(2): MARK",
        "def train(): MARK\nx = train()",
        "class Data:\n def __init__(self): MARK\nx = Data()",
        "class Config:\n tokenizer = MARK",
        "def f(x=MARK): pass",
        "if __name__ == '__main__': MARK",
        "try: MARK\nexcept OSError: pass",
    ],
)
def test_nothing_else_is_run_in_the_file_or_its_neighbours(write, tmp_path, source):
    source = source.replace("MARK", f"open({str(tmp_path / 'mark')!r}, 'w').close()") + "\ny = 1"
    write("pack/__init__.py", source)
    write("pack/other.py", source)
    uses = "\nimport pack\nfrom pack.other import y\nz = y + pack.y"
    assert load(write("a.py", source + uses)).z == 2
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("source", "kind", "line"),
    [
        ("from absent.inner import x", "package", 1),
        ("from absent import *", "package", 1),
        ("x = 3\nx = int(input())", "not-run", 2),
        ("y = input()\nx = len(y)", "not-run", 1),
        ("x = 3\nwhile True: x += 1", "not-run", 2),
        ("import absent\nclass x(absent.Base): pass", "package", 1),
        ("\nx = 1 / 0", "statement", 2),
        ("class C:\n n = input()\nx = C.n", "not-run", 2),
    ],
)
def test_what_was_left_out_matters_only_once_it_is_used(write, source, kind, line):
    module = load(write("a.py", f"{source}\ndef use(): return x + 1", header=""))
    with pytest.raises(NotLoaded) as caught:
        module.use()
    assert (caught.value.problem.kind, caught.value.problem.line.number) == (kind, line)


def test_a_library_is_imported_only_when_used(write, tmp_path_factory, monkeypatch):
    library = tmp_path_factory.mktemp("libraries")
    (library / "a_heavy_library.py").write_bytes(b"SIZE = 5")
    monkeypatch.syspath_prepend(library)
    module = load(write("a.py", "import a_heavy_library as h\nx = h.SIZE\ndef use(): return x"))
    assert "a_heavy_library" not in sys.modules
    assert module.use() == 5
    del sys.modules["a_heavy_library"]


def test_imports_work_from_the_folder_the_package_and_the_root(write):
    write("top.py", "a = 1")
    write("src/model/near.py", "b = 2")
    write("src/model/torch.py", "from .near import *\nc = b + 1")
    write("src/shared.py", "d = 4")
    source = """
        import top, src.model.near
        from near import b
        from .torch import c
        from .. import shared
        x = [top.a, b, c, shared.d, src.model.near.b, torch.pi > 3]
    """
    assert load(write("src/model/encoder.py", source)).x == [1, 2, 3, 4, 2, True]


def test_two_readers_keep_their_own_utils(write):
    for size, name in enumerate(["ann", "bo"]):
        write(f"{name}/utils.py", f"size = {size}")
        assert load(write(f"{name}/model.py", "from utils import size")).size == size


def test_a_notebook_as_people_leave_it(write):
    cells = [
        "%matplotlib inline\n!pip install \\\n  absent\nx = (7\n% 4)",
        "%%bash\nx=5",
        "def f(): return 1",
        "def broken(:\n  pass",
        "%%time\nif x:\n    !ls\ndef f():\n    return x\nf?",
    ]
    module = load(write("a.ipynb", cells))
    assert module.f() == 3
    with pytest.raises(NotLoaded) as caught:
        module.broken()
    assert (caught.value.problem.kind, caught.value.problem.line.cell) == ("syntax", 5)
