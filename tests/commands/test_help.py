import ast
import pkgutil

import pytest

from booktools.editions import ROOT, read
from encoder_lib import commands
from encoder_lib.cli import command_parsers, main


def test_the_book_is_given_the_help_that_each_command_prints(capsys):
    names = [found.name for found in pkgutil.iter_modules(commands.__path__)]
    for name, parser in zip(names, command_parsers(), strict=True):
        with pytest.raises(SystemExit):
            main([name, "--help"])
        assert capsys.readouterr().out == parser.format_help()


def test_no_private_field_is_read():
    library = ROOT / "encoder_lib"
    files = [ROOT / "booktools/site/api.py", library / "cli.py", *library.glob("commands/*.py")]
    read_fields = {
        node.attr
        for file in files
        for node in ast.walk(ast.parse(read(file)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
    }
    assert {name for name in read_fields if name[0] == "_" and name[-1] != "_"} == set()
