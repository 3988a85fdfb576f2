"""How far a result plays from what was asked for. Nothing here knows how the result was made.

`goal` says what was asked for, and `wanted` gives its poses. `nodes` picks where to start looking, `peaks` climbs
from there to the worst instants, and `survey` runs them for many results at once.
"""
