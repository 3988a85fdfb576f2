"""The one fitter: few Bézier keys whose playback follows a source within a tolerance. It knows no job.

Its terms:

- A *joint* is a frame on which the source may have a corner. A *kept key* is a joint that must be keyed.
- A *sample* is a frame on which the source is read. The fitter judges itself on samples alone.
- A *segment* runs from one key to the next. Its *reaches* are its handles' lengths in time, as shares of its own.
- An *offset* is how far one channel plays from a sample, and a *gap* is the squared distance that offsets make.
- A *run* is one request's stretch of the arrays of a batch. Nothing in a run depends on another run.

`request` says what to fit and `samples` reads it. `fit` tries the kept keys' own interpolation, then one segment
from each to the next (`segments`, `handle_refinement`, `straight`), then more keys (`key_search`). `pruning` drops
keys from single channels, and `splines` makes the curves.
"""
