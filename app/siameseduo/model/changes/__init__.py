"""All that people do to a model: making each change, logging it, and undoing it.

`recording` follows one change from start to end. `subjects` has a class for each kind of thing
that can be changed, and `undo` is the one way to take changes back.
"""
