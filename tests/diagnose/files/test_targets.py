from pathlib import Path

import pytest

from encoder_lib.diagnose.files.decoding import decode
from encoder_lib.diagnose.files.targets import files_in, split_target

SOURCE = "# 注意力\nname = '缩放'\n"
CODE = (
    "import torch\ndef attention(q, k, v):\n    s = q @ k.mT  # %s\n    return s.softmax(-1) @ v\n"
)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("first", ["", "# coding: utf-8\n", "# coding: gbk\n", "# coding: no\n"])
def test_a_file_reads_the_same_however_it_was_saved(first, encoding, newline):
    assert decode((first + SOURCE).replace("\n", newline).encode(encoding)) == first + SOURCE


@pytest.mark.parametrize(
    ("encoding", "comments"),
    [
        ("gbk", "错 键 多头 掩码 编码器 残差连接"),
        ("cp1252", "café × “scaled” d² …"),
        ("utf-8", "头 值 Ü · √d 🙂 Привет Ã©"),
    ],
)
def test_one_short_comment_is_enough(encoding, comments):
    for source in (CODE % comment for comment in comments.split()):
        assert decode(source.encode(encoding) + b"\x1a") == source


def test_a_coding_line_is_believed_when_the_file_is_not_utf_8():
    source = "# coding: shift_jis\n# 注意機構\n"
    assert decode(source.encode("shift_jis")) == source


@pytest.mark.parametrize(
    ("target", "path", "what"),
    [
        (r"C:\我的 代码\a.py:attention", r"C:\我的 代码\a.py", "attention"),
        (r"C:\code\a.py", r"C:\code\a.py", None),
        ("C:a.py", "C:a.py", None),
        ("a.py：model.forward", "a.py", "model.forward"),
        ("a.py::f()", "a.py", "f()"),
        ("a.py:", "a.py", None),
        ("a.ipynb:'Block(12)'", "a.ipynb", "Block(12)"),
        ("a.py:B({'f': 'b.py:c'}, 8 // 2)", "a.py", "B({'f': 'b.py:c'}, 8 // 2)"),
    ],
)
def test_the_file_is_told_from_what_follows(target, path, what):
    assert split_target(target) == (Path(path), what)


def test_a_folder_leaves_out_what_is_not_the_readers(write, tmp_path):
    kept = [write("a/b/model.py", ""), write("c.ipynb", [])]
    for name in (".ipynb_checkpoints/c.ipynb", "env/pyvenv.cfg", "env/x.py", "._c.py", "d.txt"):
        write(name, "")
    assert files_in(tmp_path) == kept
