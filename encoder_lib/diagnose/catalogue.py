"""Everything that the checker can recognise, with the label of the section that explains it.

The ids of `MISTAKES` and `VARIANTS` are a report's `causes`, which programs may rely on. `HINTS`
are further mistakes, a list that may grow and change. `WARNINGS` leave the verdict alone. The
words are in `messages/diagnose-catalogue.toml`.
"""

# Of two explanations that are equally simple, the earlier one here is taken as the likelier.
MISTAKES = {
    "no-scale": "why-root-dk",
    "scale-by-d-k": "why-root-dk",
    "scale-by-d-model": "which-width",
    "scale-after-softmax": "why-root-dk",
    "softmax-over-queries": "softmax-weights",
    "mask-inverted": "padding-masks",
    "mask-on-queries": "padding-masks",
    "mask-ignored": "padding-masks",
    "mask-fill-zero": "padding-masks",
    "mask-after-softmax": "padding-masks",
    "heads-split-without-transpose": "splitting-heads",
    "heads-merged-without-transpose": "splitting-heads",
    "attends-across-batch": "batch-axis",
    "output-projection-missing": "output-projection",
    "exponent-doubled": "encoding-formula",
    "exponent-per-column": "encoding-formula",
    "eps-outside-root": "layer-norm-formula",
    "unbiased-variance": "layer-norm-formula",
    "norm-over-wrong-axis": "which-axis",
    "activation-missing": "why-activation",
    "residual-missing": "skip-paths",
    "residual-from-block-input": "skip-paths",
    "residual-from-normalised": "pre-norm",
    "mask-misaligned": "padding-masks",
    "projection-reused": "three-projections",
    "split-before-projection": "splitting-heads",
    "exponent-floored": "encoding-formula",
    "exponent-sign": "encoding-formula",
    "positions-all-alike": "adding-positions",
    "positions-by-batch": "adding-positions",
    "positions-missing": "order-is-ignored",
    "norm-shared": "layer-norm-formula",
    "layers-shared": "own-numbers",
    "blocks-not-chained": "from-outside",
    "parameters-unregistered": "beyond-the-numbers",
    "dropout-in-eval": "where-dropout-sits",
}

VARIANTS = {
    "split-layout": "two-layouts",
    "positions-from-one": "encoding-formula",
    "gelu": "why-activation",
    "pre-norm": "pre-norm",
    "final-norm": "pre-norm",
    "learned-positions": "learned-table",
    "positions-renumbered": "encoding-formula",
    "positions-in-queries-and-keys": "where-positions-go",
    "rope": "other-designs",
    "rms-norm": "other-designs",
    "gated-feed-forward": "other-designs",
    "other-activation": "why-activation",
    "causal": "other-designs",
    "local-attention": "other-designs",
    "grouped-queries": "other-designs",
}

HINTS = {
    "scale-multiplied": "why-root-dk",
    "scale-by-d-v": "why-root-dk",
    "softmax-missing": "softmax-weights",
    "softmax-over-leading-axis": "softmax-weights",
    "queries-and-keys-swapped": "softmax-weights",
    "mask-added": "padding-masks",
    "attends-across-heads": "splitting-heads",
    "weights-transposed": "splitting-heads",
    "exponent-halved": "encoding-formula",
    "sine-and-cosine-swapped": "encoding-formula",
    "eps-ignored": "layer-norm-formula",
    "root-missing": "layer-norm-formula",
    "mean-not-subtracted": "layer-norm-formula",
    "weight-or-bias-unused": "layer-norm-formula",
    "bias-missing": "why-activation",
    "activation-misplaced": "why-activation",
    "norm-missing": "skip-paths",
    "norms-mixed-up": "skip-paths",
    "norm-before-sum": "skip-paths",
}

WARNINGS = {
    "softmax-overflows": "score-differences",
    "mask-fill-small": "padding-masks",
    "changes-its-input": "beyond-the-numbers",
    "fails-on-one": "beyond-the-numbers",
    "no-gradient": "beyond-the-numbers",
}

SECTIONS = MISTAKES | VARIANTS | HINTS | WARNINGS

PAGES = {
    "why-root-dk": "scaling",
    "softmax-weights": "attention-steps",
    "padding-masks": "attention-matrix",
    "batch-axis": "attention-matrix",
    "splitting-heads": "multi-head",
    "output-projection": "multi-head",
    "which-width": "multi-head",
    "encoding-formula": "positional-encoding",
    "two-layouts": "positional-encoding",
    "skip-paths": "residual",
    "pre-norm": "residual",
    "layer-norm-formula": "layer-norm",
    "which-axis": "layer-norm",
    "why-activation": "feed-forward",
    "from-outside": "encoder-stack",
    "own-numbers": "encoder-stack",
    "three-projections": "attention-steps",
    "score-differences": "attention-matrix",
    "order-is-ignored": "positional-encoding",
    "adding-positions": "positional-encoding",
    "learned-table": "positional-encoding",
    "where-dropout-sits": "residual",
    "where-positions-go": "detr",
    "other-designs": "check-your-own",
    "beyond-the-numbers": "check-your-own",
}
