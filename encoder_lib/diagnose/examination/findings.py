"""What an examination has found so far."""

from dataclasses import dataclass, field

from encoder_lib.diagnose.examination.tape import Place
from encoder_lib.diagnose.problems import Problem, line_of
from encoder_lib.messages import text


@dataclass
class Findings:
    places: dict[str, Place | None] = field(default_factory=dict)  # by id
    blocks: dict[str, set[int]] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)
    fault: Problem | None = None  # a mistake that has no id
    doubt: Problem | None = None  # why the model cannot be called correct
    alternatives: dict[str, str] = field(default_factory=dict)  # an id with the same numbers
    notes: list[str] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)
    mask: str = ""  # these two are phrases of the description
    positions: str = ""
    maskless: bool = False

    def add(self, ids: str, place: Place | None, block: int | None = None) -> None:
        for name in ids.split():
            self.places[name] = self.places.get(name) or place
            if block is not None:
                self.blocks.setdefault(name, set()).add(block)

    def wrong(self, kind: str, place: Place | None, **values: object) -> None:
        self.fault = self.fault or worded("wrong", kind, place, **values)

    def unsure(self, kind: str, place: Place | None, **values: object) -> None:
        self.doubt = self.doubt or worded("not-understood", kind, place, **values)


def worded(group: str, kind: str, place: Place | None, **values: object) -> Problem:
    return Problem(group, text(f"examine.{group}.{kind}", **values), line_of(place))
