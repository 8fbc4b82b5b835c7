"""From a filled-in worksheet to a report on each of its checker exercises.

`tasks` says what the book asks for. `cells` reads a notebook or its export, and finds the exercise
that each cell belongs to. `answers` picks a task's answer among the `statements`, with only the
code that it needs. None of that runs anything: `judging` does, in a worker for each answer.
"""
