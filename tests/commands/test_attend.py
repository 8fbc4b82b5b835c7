import errno
from pathlib import Path

import pytest
from PIL import Image

from encoder_lib import messages
from encoder_lib.cli import main
from encoder_lib.commands import attend
from tests.pretrained.tiny import save_detr, save_text_model

NO_MODEL = ["--model", "./none"]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return ["--model", str(save_text_model(tmp_path_factory.mktemp("bert")))]


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    save_detr(folder := tmp_path_factory.mktemp("detr"))
    return ["--model", str(folder)]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (60, 40), "teal").save("photo.png")
    Path("notes.txt").write_text("words", encoding="utf-8")
    yield
    messages.set_language("en")


@pytest.fixture
def figures(monkeypatch):
    drawn = []
    monkeypatch.setattr(attend, "_render", lambda figure, format: drawn.append(figure) or b"new")
    return drawn


def titles(figure):
    return [axes.get_title() for axes in figure.axes[:-1]]  # the last is the colour bar


def test_chinese_has_glyphs_and_dollars_stay_text(bert, capsys):
    assert main(["attend", "猫 $\\frac$", "--layer", "0", "--head", "0", *bert]) == 0
    assert capsys.readouterr() == ("Wrote attention.png\n", "")
    with Image.open("attention.png") as picture:
        assert picture.convert("L").getextrema()[0] < 64


def test_unknown_tokens_and_missing_glyphs_are_mentioned(bert, capsys):
    assert main(["attend", "cat ภ", "--head", "0", "--layer", "0", "-o", "a.svg", *bert]) == 0
    error = capsys.readouterr().err
    assert "lacks 1 of the tokens" in error and "drawn as boxes" in error
    assert b"<svg" in Path("a.svg").read_bytes()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["layer 0", "layer 1"]),
        (["--lang", "zh"], ["第 0 层", "第 1 层"]),
        (["--head", "2"], ["layer 0, head 2", "layer 1, head 2"]),
        (["--layer", "1"], ["layer 1, head 0", "layer 1, head 1", "layer 1, head 2"]),
    ],
)
def test_the_panels(bert, figures, options, expected):
    assert main(["attend", "the cat", *options, *bert]) == 0
    assert titles(figures[0]) == expected
    labels = [label.get_text() for label in figures[0].axes[0].get_yticklabels()]
    assert labels == ["[CLS]", "the", "cat", "[SEP]"]


@pytest.mark.parametrize("size", [(60, 40), (5000, 1), (1, 5000)])
def test_a_photograph_of_any_shape_gives_a_picture_of_a_usable_one(detr, size, capsys):
    Image.new("L", size, 99).save("photo.png")
    assert main(["attend", "photo.png", "--at", "0，0", *detr]) == 0
    assert capsys.readouterr().err == ""
    with Image.open("attention.png") as picture:
        assert 200 < min(picture.size) <= max(picture.size) < 3000


def test_each_point_gets_a_column(detr, figures):
    assert main(["attend", "photo.png", "--at", "1,2", "--at", "59.5, 39", *detr]) == 0
    assert [title for title in titles(figures[0]) if title] == ["(1, 2)", "(59.5, 39)"]


def test_no_file_is_replaced_unasked(bert, figures):
    Path("attention.png").write_bytes(b"mine")
    assert main(["attend", "cat", "--force", *bert]) == 0
    assert Path("attention-2.png").read_bytes() == b"new"
    assert main(["attend", "cat", "-o", "attention.png", *bert]) == 2
    assert Path("attention.png").read_bytes() == b"mine"
    assert main(["attend", "cat", "-o", "attention.png", "--force", *bert]) == 0
    assert Path("attention.png").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([" "], "empty"),
        (["a" * 100_001], "100,001 characters"),
        (["gone.JPG"], "no file gone.JPG"),
        (["a sentence", "--at", "1,1"], "no file a sentence"),
        (["notes.txt", "--at", "1,1"], "not an image"),
        (["photo.png"], "--at 30,20"),
        (["photo.png", "--at", "60,0"], "60 pixels wide and 40 high"),
        (["photo.png", "--at", "-5,3"], "(-5, 3) is outside"),
        (["photo.png", "--at", "3"], "two numbers"),
        (["photo.png", "--at", "nan,3"], "two numbers"),
        (["photo.png", *["--at", "1,1"] * 7], "at most 6"),
        (["photo.png", "--at", "1,1", "-o", "photo.png", "--force"], "the photograph itself"),
        (["cat", "-o", "notes.txt"], ".png, .svg"),
        (["cat", "-o", "gone/a.png"], "no folder gone"),
        (["cat", "--device", "gpu"], "is not a device"),
        (["cat"], "neither a folder nor"),
        (["Open the file photo.png"], "neither a folder nor"),
    ],
    ids=range(17),
)
def test_bad_input_is_refused_before_a_model_is_loaded(arguments, words, capsys):
    assert main(["attend", *arguments, *NO_MODEL]) == 2
    assert words in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["notes.txt", "photo.png"]


def test_what_the_model_cannot_take_is_refused(bert, detr, capsys):
    for arguments, words in [
        (["cat " * 63, *bert], "65 tokens"),
        (["cat", "--layer", "2", *bert], "from 0 to 1"),
        (["cat", "--head", "-1", *bert], "from 0 to 2"),
        (["cat", *detr], "model_type = 'detr'"),
        (["photo.png", "--at", "1,1", *bert], "model_type = 'bert'"),
    ]:
        assert main(["attend", *arguments]) == 2
        assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    "given",
    [
        "My Photos/cat 1.jpg",
        "cat 1.jpg",
        "my holiday photo.JPEG",
        "My Holiday Photo.png ",
        "Summer in Rome/the old bridge.webp",
        r"C:\Users\Li Lei\a cat.png",
        "Screenshot 2026-01-01 at 10.00.00.png",
        "我的照片/猫 1.jpg",
        "~/no such folder/cat.jp2",
        "./cat",
    ],
)
def test_a_missing_photograph_is_not_drawn_as_a_sentence(given, capsys):
    assert main(["attend", given, *NO_MODEL]) == 2
    assert f"no file {given}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("given", "is_mentioned"),
    [
        ("The cat and/or the dog sat", False),
        ("and/or", False),
        ("/s marks sarcasm", False),
        ("It costs 3.50 at example.com", False),
        ("cat.jpg is my favourite", False),
        ("My Photos/cat 1.jpg .", False),
        ("Look at cat.jpg", True),
        ("I saved it as cats/cat.jpg", True),
    ],
)
def test_a_sentence_with_slashes_or_dots_stays_one(given, is_mentioned, bert, figures, capsys):
    assert main(["attend", given, "--layer", "0", "--head", "0", *bert]) == 0
    assert ("read as a sentence" in capsys.readouterr().err) == is_mentioned


def test_a_tilde_in_quotes_is_the_home_folder(monkeypatch, tmp_path, capsys):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert main(["attend", "~/photo.png"]) == 2
    assert "--at 30,20" in capsys.readouterr().err


@pytest.mark.parametrize("options", [["-o", "photo.png", "--force"], ["-o", "new.png"], []])
def test_a_full_disk_leaves_every_file_as_it_was(options, bert, figures, monkeypatch, capsys):
    before, path_open = {path: path.read_bytes() for path in Path().iterdir()}, Path.open

    def full(path, mode="r", *args, **kwargs):
        file = path_open(path, mode, *args, **kwargs)
        if "r" in mode:
            return file
        file.close()  # by now it is made, or emptied
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "open", full)
    assert main(["attend", "cat", *options, *bert]) == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert "No space left on device. No file was changed." in capsys.readouterr().err


def test_force_keeps_a_link_and_the_files_permissions(bert, figures):
    Path("photo.png").chmod(0o600)
    Path("link.png").symlink_to("photo.png")
    assert main(["attend", "cat", "-o", "link.png", "--force", *bert]) == 0
    assert Path("photo.png").read_bytes() == b"new" and Path("link.png").is_symlink()
    assert Path("photo.png").stat().st_mode & 0o777 == 0o600
