import json
import math
import os
import subprocess
import sys

import pytest
import torch

from encoder_lib.checks import registry
from encoder_lib.checks.results import Comparison
from encoder_lib.cli import main

#: What the extras and the book's tools bring.
OPTIONAL = [
    "IPython",
    "ipykernel",
    "matplotlib",
    "transformers",
    "huggingface_hub",
    "PIL",
    "sphinx",
]


def python(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, capture_output=True, env=os.environ | environment, timeout=600)


def test_every_check_holds_in_every_dtype_with_no_extra_installed():
    done = python(
        f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL}))\n"
        "from encoder_lib.cli import main; sys.exit(main(['verify', '--device', 'cpu', '--json']))"
    )
    assert done.stdout, done.stderr.decode()
    report = json.loads(done.stdout)
    assert [check for check in report["checks"] if check["status"] != "holds"] == []
    assert done.returncode == 0 and report["format"] == 1 and report["device"] == "cpu"
    assert report["ran_on"] == {"cpu": len(report["checks"])}
    assert report["versions"]["torch"] == torch.__version__
    dtypes = [check["dtype"] for check in report["checks"] if check["id"] == "matches-torch"]
    assert dtypes == ["float64", "float32", "bfloat16", "float16"]
    assert "matches-bert" in report["not_run"]


def test_a_failed_check_exits_1_with_valid_json(monkeypatch, capsys):
    broken = registry.Check(lambda on: [Comparison(math.nan, 1)], [torch.float32], False)
    monkeypatch.setattr(registry, "all_checks", lambda: {"broken": broken})
    assert main(["verify", "--json"]) == 1
    (entry,) = json.loads(capsys.readouterr().out)["checks"]
    assert (entry["status"], entry["error"]) == ("fails", None)


@pytest.mark.parametrize(
    ("device", "cause"),
    [("cuda", "finds no cuda device"), ("gpu", "is not a device"), ("cuda:x", "is not a device")],
)
def test_a_device_that_is_not_there_exits_2_with_one_sentence(device, cause, monkeypatch, capsys):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    assert main(["verify", "--device", device]) == 2
    output = capsys.readouterr()
    assert cause in output.err and output.err.count("\n") == 1 and not output.out


def test_a_console_that_cannot_print_the_message_survives():
    program = "from encoder_lib.cli import main; exit(main(['verify', '--device=√', '--lang=zh']))"
    done = python(program, PYTHONIOENCODING="ascii")
    assert done.returncode == 2 and b"\\u221a" in done.stderr and b"Traceback" not in done.stderr


def test_a_closed_pipe_ends_the_command_without_a_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "encoder_lib", "verify"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_missing_extra_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["attend", "a sentence"]) == 2
    assert 'pip install ".[models]"' in capsys.readouterr().err


def test_the_help_and_the_proof_kit_do_not_import_torch():
    done = python(
        "import sys; sys.modules['torch'] = None\n"
        "import encoder_lib.proof; from encoder_lib.cli import main; main(['--help'])"
    )
    assert done.returncode == 0 and b"verify" in done.stdout
