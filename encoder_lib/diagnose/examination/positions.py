"""Finds the table that is added to the tokens before the first block, and judges it."""

import inspect
import linecache
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from encoder_lib.diagnose.examination.findings import Findings
from encoder_lib.diagnose.examination.reading import Reading, holder_in
from encoder_lib.diagnose.examination.reference import Given, close
from encoder_lib.diagnose.examination.running import record
from encoder_lib.diagnose.examination.tape import (
    Constant,
    Node,
    Place,
    Tape,
    View,
    replay,
    upstream,
)
from encoder_lib.diagnose.formulas import Array, Layout, PositionalEncoding
from encoder_lib.diagnose.matching import explain
from encoder_lib.diagnose.probes import Probe
from encoder_lib.messages import text

MOST_POSITIONS = 1024
BASE = re.compile(r"10_?000|1e\+?0?4|1e-0?4|0\.0001")


@dataclass(frozen=True)
class Table:
    values: Array  # (sentences, tokens, width), as the call has them
    learned: bool
    given: bool  # made from an argument of the call
    rows: int  # of the weight that it was taken from
    place: Place | None
    made_at: Place | None

    def varies(self, axis: int) -> bool:
        return not close(self.values, self.values.take([0], axis), 1e-9)


def find_tables(reading: Reading, other: Tape) -> list[Table]:
    nodes = upstream(reading.states.first(reading.entry))
    return [
        table for node in nodes if node.name == "add" for table in _tables(reading, node, other)
    ]


def _tables(reading: Reading, node: Node, other: Tape) -> Iterator[Table]:
    def is_still(each: Node) -> bool:
        return np.array_equal(each.values, other.nodes[each.number].values)

    holder = holder_in(node, other, reading.run.call.batch)
    moving = [each for each in node.parents if holder and not is_still(each)]
    added = [
        e
        for e in node.operands
        if isinstance(e, Constant | View) and getattr(e, "node", None) not in moving
    ]
    if not holder or len(moving) != 1 or not added or len(node.reshapes[0][0]) < 2:
        return
    values = replay(node.whole(), {moving[0]: moving[0].values * 0})[holder.offsets]
    constants = added if isinstance(added[0], Constant) else []
    if isinstance(added[0], View):
        constants = [each for one in upstream(added[0].node) for each in one.constants]
    origins = [each.origin for each in constants if isinstance(each, Constant)]
    roots = frozenset().union(*(each.roots for each in origins))
    weights = [w for root, w in reading.states.specimen.weights.items() if root in roots]
    rows = max((each.numel() // each.shape[-1] for each in weights if each.ndim), default=0)
    made_at = next((each.raised_at for each in origins if each.raised_at), None)
    given = bool(roots & reading.run.other_inputs)
    yield Table(
        values, rows > 0, given, rows, node.place, made_at or formula_line(node.owner) or node.place
    )


def formula_line(module: object) -> Place | None:
    """A table made in `__init__` leaves no trace in the call, so its line is found by its base."""
    for each in getattr(module, "modules", list)():
        try:
            file, (_, first) = inspect.getfile(type(each)), inspect.getsourcelines(type(each))
        except (OSError, TypeError):
            code = getattr(type(each).__init__, "__code__", None)
            if code is None:
                continue
            file, first = code.co_filename, code.co_firstlineno
        lines = list(enumerate(linecache.getlines(file), 1))
        for number, line in lines[first - 1 : first + 60] + lines[: first - 1][::-1]:
            with_previous = lines[number - 2][1] + line  # a call may be broken over two lines
            if BASE.search(line.partition("#")[0]) and re.search(r"\*\*|pow|log", with_previous):
                return file, number
    return None


def judge_positions(reading: Reading, tables: list[Table], findings: Findings) -> None:
    """The call's second axis is that of the tokens."""
    kind = reading.run.call.content.kind
    along = [each for each in tables if each.varies(1) and not each.varies(0)]
    along = [each for each in along if len(np.unique(each.values[0], axis=0)) > 2] or along
    along = [each for each in along if not each.given or len(np.unique(each.values[0], axis=0)) > 2]
    across = [each for each in tables if each.varies(0) and not each.varies(1) and not each.given]
    alike = [each for each in tables if not (each.varies(0) or each.varies(1) or each.given)]
    inside = [
        step
        for step in reading.attentions
        if step.rotation
        or step.recipe.causal
        or isinstance(step.inputs[1], Given)
        and step.inputs[1].inputs
    ]
    if len(twice := [each for each in along if not each.learned]) > 1:
        findings.unsure("positions", twice[1].place)
    if along:
        for table in along:
            name_table(table, findings, optional=kind == "images")
    elif across:
        findings.add("positions-by-batch", across[0].place)
        findings.alternatives["positions-by-batch"] = "attends-across-batch"
        name_table(replace(across[0], values=across[0].values.swapaxes(0, 1)), findings, True)
    elif one := next((e for e in alike if e.rows > 2 or numbering(e.values[0, :1])), None):
        findings.add("positions-all-alike", one.place)
    elif inside or kind == "vectors":
        if any(each.varies(1) for each in tables):
            findings.not_judged.append(text("examine.around.positions"))
    elif kind == "ids" and _ignores_order(reading):
        findings.add("positions-missing", reading.states.first(reading.entry).place)
        findings.positions = text("examine.positions.none")
    elif kind == "ids":
        findings.unsure("positions", reading.states.first(reading.entry).place)
    else:
        findings.not_judged.append(text("examine.around.positions"))


def name_table(table: Table, findings: Findings, optional: bool = False) -> None:
    """A fixed table that is not known leaves the verdict open, unless it is `optional`."""
    rows = table.values[0]
    length, width = rows.shape
    ids = None
    if width % 2 == 0:
        # A learned row, such as a segment's, may have been added to the whole of a fixed table.
        rows = rows - rows[0] + PositionalEncoding()(1, width) if table.learned else rows
        results = [(Probe({"length": len(e), "d_model": width}), e) for e in (rows[:4], rows)]
        ids = next(iter(explain("positional_encoding", results)), None)
    if ids is None and width % 2 == 0 and _is_the_papers_in_half_precision(rows):
        ids = ()
    if ids is not None:
        findings.add(" ".join(ids), table.made_at)
        findings.positions = text("examine.positions.sinusoidal")
    elif table.learned:
        findings.add("learned-positions", table.place)
        findings.positions = text("examine.positions.learned")
    elif (numbers := numbering(rows)) and len(set(numbers)) == length:
        findings.add("positions-renumbered", table.place)
        findings.details["positions-renumbered"] = text("examine.detail.rows", rows=numbers[:8])
        findings.positions = text("examine.positions.sinusoidal")
    elif optional:
        findings.not_judged.append(text("examine.around.positions"))
    else:
        findings.unsure("positions", table.made_at)


def _is_the_papers_in_half_precision(rows: Array) -> bool:
    exact = torch.from_numpy(PositionalEncoding()(*rows.shape))
    halves = (torch.float16, torch.bfloat16)
    return any(
        torch.tensor(rows).to(each).double().equal(torch.tensor(rows))
        and close(rows, exact.numpy(), torch.finfo(each).eps)
        for each in halves
    )


def numbering(rows: Array) -> list[int]:
    """Which rows of the paper's table these are, if they all are."""
    if rows.shape[1] % 2:
        return []
    for layout in Layout:
        table = PositionalEncoding(layout=layout)(MOST_POSITIONS, rows.shape[1])
        numbers = (rows @ table.T).argmax(1)
        if close(rows, table[numbers], 2e-4):  # float32 rounds an angle near 1,000 by 6e-5
            return numbers.tolist()
    return []


def _ignores_order(reading: Reading) -> bool:
    """Reverse each sentence: the stack's input must hold the very same vectors."""
    call, node = reading.run.call, reading.states.first(reading.entry)
    drawn = call.draw(0)
    before, after = (
        record(reading.states.specimen, call, ids, until=node.number).tape.nodes[node.number]
        for ids in (drawn, drawn[:, ::-1])
    )
    return close(np.sort(before.values), np.sort(after.values), 1e-9)
