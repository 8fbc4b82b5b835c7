"""Which of the library's modules import which."""

import ast

from booktools.editions import ROOT, read

FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "encoder_lib").rglob("*.py")
}


def imports(module):
    """Those inside functions, and those for the type checker alone, too."""
    for node in ast.walk(ast.parse(read(FILES[module]))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


OURS = {module: {x for x in imports(module) if x.startswith("encoder_lib")} for module in FILES}
