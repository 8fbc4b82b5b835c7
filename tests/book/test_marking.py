"""`encoder-lib examine` on the built worksheets, filled in as students fill them."""

import csv
import json
import re
import shutil
from functools import partial

import jupytext
import nbformat
import pytest
from nbconvert import PythonExporter

from encoder_lib.cli import main
from encoder_lib.diagnose import trial
from encoder_lib.diagnose.files.jobs import do
from encoder_lib.diagnose.files.process import Job
from encoder_lib.diagnose.files.submissions import Submission, plan, state_of
from encoder_lib.diagnose.files.worksheets.cells import read_worksheet
from encoder_lib.diagnose.files.worksheets.tasks import TASKS
from encoder_lib.messages import set_language, text
from tests.book.filling import Sheet, solution

pytestmark = pytest.mark.usefixtures("site")

CHAPTERS = list(dict.fromkeys(task.chapter for task in TASKS))
RIGHT = (
    "def my_attention(q, k, v):\n    return softmax(q @ k.swapaxes(1, 2) / q.shape[-1] ** 0.5) @ v"
)
UNSCALED = RIGHT.replace(" / q.shape[-1] ** 0.5", "")
TOO_LATE = UNSCALED + " / q.shape[-1] ** 0.5"
BAD_SOFTMAX = "def softmax(s):\n    return np.exp(s) / np.exp(s).sum(1, keepdims=True)"
MARKER = r"# (Exercise|练习) [\d.]+ \[ex-.*\]\n"
NAME = r"(\*\*Name:\*\* |\*\*姓名\*\*：).*"
SOLVED = {task.name: solution(task) for task in TASKS if task.chapter == "check-your-own"}


@pytest.fixture(autouse=True)
def in_english():
    set_language("en")
    yield
    set_language("en")


@pytest.fixture
def marks(tmp_path, monkeypatch):
    """Each answer's report, by its name. They are judged in this process, and with no proof."""
    monkeypatch.setattr(trial, "try_function", partial(trial.try_function, proof_seconds=None))

    def marks(sheet):
        path = sheet.save(tmp_path / "a.ipynb") if isinstance(sheet, Sheet) else sheet
        found = plan(Submission(path, path.name), 60, 60)
        reports = [do(step) if isinstance(step, Job) else step for step in found.steps]
        return dict(zip((task.name for task in found.sheet.tasks), reports, strict=True))

    return marks


def outcomes(reports):
    """Such as "wrong no-scale", of those that were attempted."""
    return {
        name: " ".join([each.verdict, *each.causes, *([each.problem.kind] if each.problem else [])])
        for name, each in reports.items()
        if state_of(each) != "not-attempted"
    }


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_as_handed_out_nothing_is_attempted_and_the_books_solutions_are_correct(chapter, marks):
    for language in ("en", "zh"):
        reports = marks(Sheet(chapter, language))
        assert reports and outcomes(reports) == {}
    assert outcomes(marks(Sheet(chapter).solve())) == dict.fromkeys(reports, "correct")


def writes(code):
    return lambda sheet: sheet.write("my_attention", code)


def then(first, second, after=1):
    return lambda sheet: sheet.write("my_attention", first).add("my_attention", second, after)


HABITS = {
    "a mistake": (writes(UNSCALED), "wrong no-scale", ""),
    "stops at the experiment": (writes(TOO_LATE), "wrong scale-after-softmax", "as a trial"),
    "mends it in a later cell": (then(TOO_LATE, RIGHT), "correct", ""),
    "mends it below the answer cell": (then(UNSCALED, RIGHT, 2), "correct", ""),
    "does the experiment last": (then(RIGHT, TOO_LATE), "correct", "several versions"),
    "spoils it later": (then(RIGHT, UNSCALED), "wrong no-scale", "Another version"),
    "writes above the starter": (lambda s: s.add("my_attention", RIGHT, 0), "correct", ""),
    "spoils the helper": (writes(f"{RIGHT}\n{BAD_SOFTMAX}"), "wrong softmax-over-queries", ""),
    "repairs it under a new name": (then(TOO_LATE, RIGHT.replace("my_", ""), 2), "correct", ""),
    "gives its name to a result": (then(RIGHT, "my_attention = np.ones(3)", 2), "correct", ""),
    "reuses the helper's name afterwards": (then(RIGHT, BAD_SOFTMAX), "correct", ""),
    "mends the helper afterwards": (
        then(f"{BAD_SOFTMAX}\n{RIGHT}", BAD_SOFTMAX.replace("sum(1", "sum(-1"), 2),
        "correct",
        "later cells",
    ),
    "renames it": (writes(UNSCALED.replace("my_", "")), "wrong no-scale", "in place of"),
    "keeps both under new names": (
        writes(f"{RIGHT.replace('my_', 'good_')}\n{TOO_LATE.replace('my_', 'bad_')}"),
        "correct",
        "good_attention",
    ),
    "has only a helper": (writes("def scores(a, b, c): return a"), "unchecked renamed", "scores"),
    "edits the call": (
        lambda s: writes(f"{UNSCALED}\n{RIGHT.replace('my_', '')}")(s).edit(
            ", my_attention", ", attention"
        ),
        "wrong no-scale",
        "",
    ),
    "has magics, input and exit": (
        writes(f"%pip install x\n!ls\nname = input()\nexit()\nwhile True: print(1)\n{RIGHT}"),
        "correct",
        "",
    ),
    "asks for input inside": (writes(RIGHT + " * exit()"), "unchecked exit", ""),
    "works out a constant": (
        writes(
            "root = np.vectorize(np.sqrt)\n" + UNSCALED.replace("2))", "2) / root(q.shape[2]))")
        ),
        "correct",
        "",
    ),
    "writes torch": (
        writes("def my_attention(q, k, v): return (q @ k.mT / q.size(-1) ** 0.5).softmax(-1) @ v"),
        "correct",
        "",
    ),
    "uses the chapter's import": (
        writes(RIGHT.replace("softmax", "masked_softmax")),
        "correct",
        "encoder_lib.model.dot_product.masked_softmax",
    ),
    "calls the library": (
        writes("def my_attention(*a):\n    import encoder_lib as e\n    return e.attention(*a)[0]"),
        "unchecked borrowed",
        "encoder_lib.attention",
    ),
    "imports torch's": (
        writes("from torch.nn.functional import scaled_dot_product_attention as my_attention"),
        "unchecked borrowed",
        "scaled_dot_product_attention",
    ),
    "has a syntax error": (writes(RIGHT + ")"), "unchecked syntax", "line 1"),
    "leaves the raise": (
        writes(RIGHT.replace("return", "raise NotImplementedError;")),
        "unchecked unfinished",
        "",
    ),
    "answers in the text cell": (
        lambda s: s.add("my_attention", RIGHT, 1, "markdown"),
        "unchecked in-text",
        "",
    ),
    "empties it": (writes("def my_attention(q, k, v):\n    'To do.'\n    pass"), None, ""),
    "deletes it": (writes(""), None, "does not define"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_what_students_do(habit, marks):
    fill, outcome, said = HABITS[habit]
    reports = marks(fill(Sheet("scaling")))
    assert outcomes(reports).get("my_attention") == outcome
    assert said in str(reports["my_attention"])


def test_a_comment_does_not_make_a_faulty_starter_an_attempt(marks):
    sheet = Sheet("residual").edit(r"(def my_block.*)", r"\1  # no idea\n    'Sorry.'")
    assert outcomes(marks(sheet)) == {}
    assert outcomes(
        marks(sheet.edit(r"norm2\(x \+ feed_forward\(m\)", "norm2(feed_forward(m)"))
    ) == {"my_block": "wrong residual-missing"}


def test_the_chapters_examples_are_never_an_answer(marks):
    sheet = Sheet("check-your-own").edit(MARKER, "").without_metadata()
    sheet.edit("(def (first_try|unscaled))", r"# Exercise 16.1 [ex-own-attention]\n\1")
    sheet.edit("(class Attention)", r"# Exercise 16.5 [ex-own-class]\n\1")
    assert outcomes(marks(sheet)) == {}
    sheet = Sheet("check-your-own").write("attention", "attention = first_try")
    sheet.write("multi_head", "multi_head = MendedAttention(12, 3)")
    assert outcomes(marks(sheet)) == dict.fromkeys(
        ["attention", "multi_head"], "unchecked borrowed"
    )


def test_one_exercise_spoils_no_other(marks):
    sheet = Sheet("check-your-own").write("attention", SOLVED["attention"])
    sheet.write("masked_attention", SOLVED["masked_attention"].replace("masked_", ""))
    helpers = "def attention(q, k, v): return q\ndef solution_softmax(s): return s"
    sheet.write("multi_head", f"{helpers}\n{SOLVED['multi_head']}")
    sheet.write("layer_norm", SOLVED["layer_norm"] + " +")
    sheet.write("encoder_block", SOLVED["encoder_block"].replace("encoder_block", "f"))
    names = ("attention", "masked_attention", "multi_head", "encoder_block")
    expected = dict.fromkeys(names, "correct") | {"layer_norm": "unchecked syntax"}
    assert outcomes(marks(sheet)) == expected


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("MendedAttention", "Attention", "wrong scale-by-d-model heads-merged-without-transpose"),
        ("self.norm2 = nn.LayerNorm(d_model)", "self.norm2 = self.norm1", "wrong norm-shared"),
        (
            "x = self.norm1(x + self.attention(x, mask))",
            "return self.attention(x, mask)",
            "wrong half-a-block",
        ),
    ],
)
def test_the_class_must_be_a_whole_block(old, new, outcome, marks):
    sheet = Sheet("check-your-own").write("Block", SOLVED["Block"].replace(old, new))
    assert outcomes(marks(sheet)) == {"Block": outcome}


def from_colab(notebook):
    pieces = [
        cell.source.replace("%pip", "# %pip")
        if cell.cell_type == "code"
        else f'"""{cell.source}"""'
        for cell in notebook.cells
    ]
    return "\n\n".join(['"""a.ipynb\n\nAutomatically generated by Colab.\n"""', *pieces])


@pytest.mark.parametrize("language", ["en", "zh"])
def test_it_outlasts_lost_marks_and_exports(language, marks, tmp_path):
    sheet = Sheet("check-your-own", language).write("layer_norm", "def layer_norm(:")
    code = SOLVED["feed_forward"].replace("np.maximum(0, ", "(").replace("feed_forward", "mine")
    code = code.replace("\n", "\n    ...\n# # a comment, commented out\n")
    expected = {"layer_norm": "unchecked syntax", "feed_forward": "wrong activation-missing"}
    notebook = nbformat.read(sheet.write("feed_forward", code).save(tmp_path / "b.ipynb"), 4)
    for script in (
        PythonExporter().from_notebook_node(notebook)[0],
        jupytext.writes(notebook, "py:percent"),
        from_colab(notebook),
    ):
        (tmp_path / "a.py").write_text(script, encoding="utf-8")
        reports = marks(tmp_path / "a.py")
        assert outcomes(reports) == expected
        line = reports["layer_norm"].problem.line
        assert script.split("\n")[line.number - 1] == line.source == "def layer_norm(:"
    assert outcomes(marks(sheet.without_metadata())) == expected
    assert outcomes(marks(sheet.edit(MARKER, ""))) == expected


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_chapters_notebook_with_its_solutions_is_not_judged(language, site):
    for chapter in CHAPTERS:
        path = site / "notebooks" / language / f"{chapter}.ipynb"
        [report] = plan(Submission(path, path.name), 60, 60).steps
        assert report.problem.kind == "solutions"


def test_outside_a_class_a_chapters_notebook_is_examined_like_any_other(site, tmp_path, capfd):
    notebook = nbformat.read(site / "notebooks" / "en" / "scaling.ipynb", 4)
    own = "class Mine(nn.TransformerEncoderLayer):\n    def __init__(self):\n"
    own += "        super().__init__(8, 2, 16, batch_first=True)"
    notebook.cells.append(nbformat.v4.new_code_cell(f"from torch import nn\n{own}"))
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    assert main(["examine", str(tmp_path / "mine.ipynb")]) == 0
    assert "Mine: correct" in capfd.readouterr().out


def test_a_class_hands_in(tmp_path, capfd):
    folder = tmp_path / "class"
    Sheet("scaling", "zh").solve().edit(NAME, r"\1张三").save(folder / "张三" / "作业.ipynb")
    writes(UNSCALED)(Sheet("scaling")).edit(NAME, r"\1Ann").save(folder / "=1+1.ipynb")
    Sheet("scaling").save(folder / "idle.ipynb.txt")
    Sheet("encoder-stack").save(folder / "first.ipynb")
    loops = Sheet("check-your-own").write("attention", "def attention(q, k, v):\n    while 1: pass")
    loops.write("positional_encoding", SOLVED["positional_encoding"]).save(folder / "loops.ipynb")
    for name in ("empty.ipynb", "late.zip", "page.html", "__MACOSX/._a.ipynb", ".DS_Store"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    shutil.copytree(folder / "张三", folder / ".ipynb_checkpoints")
    (folder / "nobody").mkdir()
    (table := folder / "marks.csv").touch()
    assert main(["examine", str(folder), "--csv", str(table), "--json", "--timeout", "4"]) == 1
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = {row["file"]: row for row in csv.DictReader(file)}
    assert {name: (row["result"], row["score"]) for name, row in rows.items()} == {
        "'=1+1.ipynb": ("0 of 1 correct", "0"),
        "empty.ipynb": ("unchecked", ""),
        "first.ipynb": ("unchecked", ""),
        "idle.ipynb.txt": ("not attempted", "0"),
        "late.zip": ("not read", ""),
        "loops.ipynb": ("1 of 8 correct", "1"),
        "'nobody": ("not read", ""),
        "page.html": ("not read", ""),
        "张三/作业.ipynb": ("1 of 1 correct", "1"),
    }
    assert rows["'=1+1.ipynb"]["5.3 my_attention"] == "wrong"
    assert (rows["张三/作业.ipynb"]["name"], rows["loops.ipynb"]["name"]) == ("张三", "")
    assert "[no-scale]" in rows["'=1+1.ipynb"]["remarks"]
    assert "time limit of 4 s" in rows["loops.ipynb"]["remarks"]
    assert "no exercise for the checker" in rows["first.ipynb"]["remarks"]
    first, *rest = json.loads(capfd.readouterr().out)
    assert len(rest) == len(rows) - 1
    assert (first["format"], first["verdict"], first["causes"]) == (1, "wrong", ["no-scale"])
    assert first["student"] == "Ann"
    [answer] = first["exercises"]
    assert (answer["exercise"], answer["state"]) == ("ex-scaling-diagnose", "wrong")
    assert "softmax(q @ k" in answer["findings"][0]["source"]


def test_a_folders_table_shows_the_warning_on_a_correct_answer(tmp_path, capfd):
    code = "def masked_attention(q, k, v, padding):\n"
    code += "    s = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5\n"
    code += "    return (s - 100 * padding[:, None, :]).softmax(-1) @ v"
    Sheet("attention-matrix").write("masked_attention", code).save(tmp_path / "a.ipynb")
    assert main(["examine", str(tmp_path)]) == 0
    assert re.search(r"6.4 masked_attention +correct +mask-fill-small", capfd.readouterr().out)


def test_one_worksheet_alone_in_chinese(tmp_path, capfd):
    path = Sheet("check-your-own").write("attention", "def attention(:").save(tmp_path / "a.ipynb")
    assert main(["examine", str(path), "--lang", "zh"]) == 3
    lines = capfd.readouterr().out.splitlines()
    assert lines[0].split()[:3] == ["16.1", "attention", "未能检查"]
    assert lines[7].split() == ["16.5", "Block", "未作答"]
    assert "    def attention(:" in lines


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_name_is_read_however_the_field_is_filled_in(language, tmp_path):
    for filled in (r"\1Li Na", r"\g<0> Li Na", r"\g<0>\nLi  Na", r"\1*(Li Na)*"):
        path = Sheet("trust", language).edit(NAME, filled).save(tmp_path / "a.ipynb")
        assert read_worksheet(path).student == "Li Na"
    assert read_worksheet(Sheet("trust", language).save(path)).student == ""


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_class_exercise_quotes_what_the_report_says(language, marks):
    sheet = Sheet("check-your-own", language).write("Block", SOLVED["Block"])
    exercise = sheet.cells[sheet.cells.index(sheet.homes["Block"]) - 1]["source"]
    *wanted, unwanted = re.findall(r"“([^”]*[\d…][^”]*)”", " ".join(exercise.split()))
    set_language(language)
    description = marks(sheet)["Block"].description
    assert len(wanted) == 3 and all(each in description for each in wanted)
    assert unwanted == text("examine.say.order-tb")


def test_the_table_has_the_books_numbers():
    for task in TASKS:
        cell = Sheet(task.chapter).homes[task.name]
        assert cell["source"].startswith(f"# Exercise {task.number} [{task.label}]\n")
