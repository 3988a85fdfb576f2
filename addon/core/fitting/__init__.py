"""The one fitter: few Bézier keys whose playback follows a motion within a true angle.

`motion` says what to follow, `samples` reads it on a grid, `knots` searches for key frames,
`segments` and `reaches` place the handles, `pruning` drops keys from single channels, and `assembly`
turns the outcome into curves. `fit` runs them in that order.
"""
