"""The animator's curves, kept beside the keys that were made from them.

`record` is what is kept and `encoding` its stored form. `matching` finds what became of each written key since,
and `reconciling` carries those edits over to the original.
"""
