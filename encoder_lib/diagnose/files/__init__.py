"""From a reader's file to a report: what lies behind `encoder-lib examine` and `diagnose`.

The command reads its `targets`, and `process` hands each to a worker of `child`, which does one of
the `jobs`. `submissions` gives each file its row, for `printing` and the `spreadsheet`; the answers
in `worksheets` are a job each.

Loading: `sources` parses a file or notebook. `importing` makes a module of it and of its
neighbours, in which `sieve` runs only what `simple` allows, and `names` explains the rest. `whole`
runs all of a file instead.

Building: `calls` writes a constructor's call from the `roles` of its parameters and from
`configs`, and `building` evaluates it. `survey` picks the classes to judge, from their `outline`,
and `merging` makes one report of theirs.
"""
