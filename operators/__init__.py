"""The operators. Each gathers targets and options, calls a job and reports.

They import their jobs when they run, which keeps enabling the add-on quick.
"""

from . import baking, comparing, editing, exporting, faults, learning

CLASSES = (
    *baking.CLASSES,
    *editing.CLASSES,
    *exporting.CLASSES,
    *comparing.CLASSES,
    *faults.CLASSES,
    *learning.CLASSES,
)
