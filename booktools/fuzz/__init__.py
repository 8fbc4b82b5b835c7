"""Random statements for the proof kit, judged by an oracle that shares no code with it."""
