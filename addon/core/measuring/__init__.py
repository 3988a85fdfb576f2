"""How far a result plays from what was asked for. Nothing here knows how the result was made.

`goal` says what was asked for, `peaks` searches any error for its worst instants, and `survey` joins the two.
"""
