"""Reads displayed LaTeX back as a student would, and computes what it says.

It knows nothing of the printer: a sum runs to the end of its term, and a name is looked up in
the lines below. Letters that clash, or brackets that are missing, change the number.
"""

import math
import re
from functools import cache

NOISE = r"\\left|\\right|\\[bB]igg?[lr]|\\,|\\qquad \{\}|\\\\\[0.5ex\]|&|\\(begin|end)\{aligned\}"
MARK = r"\^\{(?:\(\w+\)|[A-Z])\}"
TOKEN = rf"\\sigma'*\^2|(?:\\[a-zA-Z]+|[a-zA-Z])'*(?:{MARK}(?=_))?|\d+|\S"
FUNCTIONS = {r"\exp": math.exp, r"\sin": math.sin, r"\cos": math.cos, r"\max": max}


class Reader:
    """`known` maps a name to its number, or to a function of its indices."""

    def __init__(self, formulas, known):
        self.known = dict(known)
        for formula in formulas:
            self.tokens = [*re.findall(TOKEN, re.sub(NOISE, " ", formula)), "end"]
            self.define()

    def define(self):
        name = self.take()
        assert name not in self.known, f"{name} has two meanings"
        indices = []
        if self.skip("_", "{"):
            while not self.skip("}"):
                indices.append(self.take())
        assert self.skip("=") and len(set(indices)) == len(indices)
        body = self.sum()
        assert self.tokens == ["end"]
        self.known[name] = cache(lambda *at: body(dict(zip(indices, at, strict=True))))

    def take(self):
        return self.tokens.pop(0)

    def skip(self, *tokens):
        found = self.tokens[: len(tokens)] == list(tokens)
        del self.tokens[: len(tokens) * found]
        return found

    def until(self, closing):
        value = self.sum()
        assert self.take() == closing
        return value

    def group(self):
        assert self.take() == "{"
        return self.until("}")

    def sum(self):
        terms = [(-1 if self.skip("-") else 1, self.product())]
        while self.tokens[0] in ("+", "-"):
            terms.append((1 if self.take() == "+" else -1, self.product()))
        return lambda at: sum(sign * term(at) for sign, term in terms)

    def product(self):
        factors = []
        while self.tokens[0] not in ("+", "-", ")", "}", "]", ",", r"\geq", "end"):
            self.skip(r"\cdot")
            factors.append(self.power())
        assert factors
        return lambda at: math.prod(factor(at) for factor in factors)

    def power(self):
        base = self.atom()
        if not self.skip("^"):
            return base
        exponent = self.group()
        return lambda at: base(at) ** exponent(at)

    def arguments(self, closing):
        found = [self.sum()]
        while self.skip(","):
            found.append(self.sum())
        assert self.take() == closing
        return found

    def atom(self):
        token = self.take()
        if token.isdigit() or token == "e":
            return lambda at: math.e if token == "e" else int(token)
        if token in "({":
            return self.until(")" if token == "(" else "}")
        if token == "[":
            left, right = self.until(r"\geq"), self.until("]")
            return lambda at: left(at) >= right(at)
        if token == r"\frac":
            above, below = self.group(), self.group()
            return lambda at: above(at) / below(at)
        if token == r"\sqrt":
            inner = self.group()
            return lambda at: math.sqrt(inner(at))
        if token == r"\sum":
            return self.total()
        if token in FUNCTIONS or token == r"\pi":
            braced = self.skip("{")
            assert self.take() == "("
            args = self.arguments(")")
            assert not braced or self.skip("}")
            return lambda at: (FUNCTIONS | self.known)[token](*(arg(at) for arg in args))
        if not self.skip("_", "{"):
            return lambda at: at[token] if token in at else self.value(token)
        end = self.tokens.index("}")
        if all(t.isalnum() for t in self.tokens[:end]):  # x_{ij} has no commas
            places = [self.atom() for _ in range(end)]
            self.take()
        else:
            places = self.arguments("}")
        return lambda at: self.known[token](*(place(at) for place in places))

    def value(self, name):
        return self.known[name]() if callable(self.known[name]) else self.known[name]

    def total(self):
        assert self.skip("_", "{")
        index, _, low = self.take(), self.take(), self.until("}")
        assert self.skip("^")
        high, term = self.group(), self.product()

        def add(at):
            assert index not in at and index not in self.known, f"{index} has two meanings"
            return sum(term(at | {index: k}) for k in range(low(at), high(at) + 1))

        return add
