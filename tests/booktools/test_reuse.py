"""A run is reused when nothing that it used has changed, and only then."""

import os
import shutil

import pytest

from booktools.editions import ROOT, read
from booktools.reuse import RECORDER, Project

SAY = "from encoder_lib.messages import text; text('t.used')"
CHILD = "import subprocess, sys; subprocess.run([sys.executable, {}], check=True{})"
FILES = {
    "__init__.py": "",
    "used.py": "x = 1",
    "other.py": "x = 1",
    "plugins/a.py": "",
    "messages/t.toml": 'used = {en = "one", zh = "一"}\nother = {en = "two", zh = "二"}\n',
}
#: A file, a text in it, and what replaces that text.
CHANGES = {
    "used module": ("used.py", "1", "22"),
    "other module": ("other.py", "1", "22"),
    "package in its place": ("used/__init__.py", "", ""),
    "new module": ("new.py", "", ""),
    "new plugin": ("plugins/b.py", "", ""),
    "used message": ("messages/t.toml", "one", "three"),
    "its translation": ("messages/t.toml", "一", "三"),
    "other message": ("messages/t.toml", "two", "three"),
}
IMPORTED = {"used module", "package in its place"}


@pytest.fixture
def checkout(new_checkout):
    """With a library of a few lines."""
    checkout = new_checkout(whole=False)
    library = checkout.root / "encoder_lib"
    for name, text in FILES.items():
        change(library, name, "", text)
    shutil.copy(ROOT / "encoder_lib/messages/__init__.py", library / "messages")
    shutil.copytree(RECORDER, checkout.root / RECORDER.relative_to(ROOT))
    return checkout


def change(library, name, old, new):
    (file := library / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(read(file).replace(old, new) if old else new, encoding="utf-8")


def record(checkout, code, meanwhile=lambda: None):
    root, project = checkout.root, Project(checkout.root)
    paths = os.pathsep.join(map(str, [root / RECORDER.relative_to(ROOT), root]))
    result = checkout.run("-c", code, BOOK_USES=str(root / "log"), PYTHONPATH=paths)
    assert not result.stderr
    meanwhile()
    project.keep(root / "log", root / "record")


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import encoder_lib.used", IMPORTED),
        ("import importlib; importlib.import_module('encoder_lib.used')", IMPORTED),
        ("try: import encoder_lib.new\nexcept ImportError: pass", {"new module"}),
        ("open('encoder_lib/used.py').read()", {"used module"}),
        (
            "from importlib.machinery import SourceFileLoader as L\n"
            "L('m', 'encoder_lib/used.py').get_code('m')",
            {"used module"},
        ),
        ("import pkgutil; [*pkgutil.iter_modules(['encoder_lib/plugins'])]", {"new plugin"}),
        (SAY, {"used message"}),
        (f"import encoder_lib.messages as m; m.set_language('zh'); {SAY}", {"its translation"}),
        (
            f"{SAY}; open('encoder_lib/messages/t.toml').read()",
            {"used message", "its translation", "other message"},
        ),
        ("import encoder_lib.used, os; os._exit(1)", IMPORTED),
        ("import platform; platform.processor()", set()),
        (CHILD.format("'-P', '-B', '-c', 'import encoder_lib.used'", ""), IMPORTED),
        (CHILD.format("'encoder_lib/used.py'", ""), {"used module"}),
        # What the recorder cannot follow may have used anything.
        ("from encoder_lib.messages import catalogue; catalogue()", set(CHANGES)),
        (CHILD.format("'-BI', '-c', ''", ""), set(CHANGES)),
        (CHILD.format("'-c', ''", ", env={}"), set(CHANGES)),
        ("import os; os.system('echo')", set(CHANGES)),
        ("import subprocess; subprocess.run('echo', shell=True)", set(CHANGES)),
    ],
)
def test_which_changes_outdate_a_run(checkout, tmp_path, code, expected, compiled):
    if compiled:
        checkout.run("-m", "compileall", "encoder_lib")
    record(checkout, code)
    assert Project(checkout.root).matches(checkout.root / "record")
    outdating = set()
    for name, edit in CHANGES.items():
        copy = shutil.copytree(checkout.root, tmp_path / name)
        change(copy / "encoder_lib", *edit)
        if not Project(copy).matches(copy / "record"):
            outdating.add(name)
    assert outdating == expected


def test_a_run_during_which_a_file_was_saved_is_not_kept(checkout):
    """It may have used either text."""
    library = checkout.root / "encoder_lib"
    record(checkout, "import encoder_lib.used", lambda: change(library, *CHANGES["used module"]))
    assert not Project(checkout.root).matches(checkout.root / "record")


def test_what_the_recorder_cannot_see_outdates_every_run(checkout, monkeypatch):
    def changed():
        seen.append(Project(checkout.root).surroundings())
        return seen[-1] not in seen[:-1]

    seen = []
    assert changed()
    change(checkout.root / "encoder_lib", *CHANGES["used module"])
    assert not changed()
    change(checkout.root / "encoder_lib", "table.npy", "", "1")
    assert changed()
    monkeypatch.setenv("ENCODER_BOOK_URL", "elsewhere")
    assert changed()
    monkeypatch.setattr("encoder_lib.devices.device_name", lambda device: "another")
    assert changed()
    change(checkout.root, "more-1.dist-info/METADATA", "", "Name: more\nVersion: 1\n")
    monkeypatch.syspath_prepend(checkout.root)
    assert changed()
