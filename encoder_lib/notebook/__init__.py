"""What a chapter calls to put claims, figures, tables and source code on the page.

Importing it loads neither torch nor matplotlib, which a browser lacks.
"""

from encoder_lib.messages import set_language as setup
from encoder_lib.messages import text
from encoder_lib.notebook.attempts import attempt
from encoder_lib.notebook.claims import claim
from encoder_lib.notebook.models import available, optional
from encoder_lib.notebook.output import say, show, table
from encoder_lib.notebook.source import show_formula, show_source

__all__ = [
    "attempt",
    "available",
    "claim",
    "optional",
    "say",
    "setup",
    "show",
    "show_formula",
    "show_source",
    "table",
    "text",
]
