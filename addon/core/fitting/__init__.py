"""The one fitter: few Bézier keys whose playback follows a motion within a true angle.

`motion` says what to follow, `samples` reads it on a grid, `knots` searches for key frames,
`segments` and `reaches` place the handles, and `fit` turns the outcome into curves.
"""
