"""The data of a comparison.

The *subject* is what the user sees of the targets. Each *row* has copies of it, which stand in the original's place
and in no scene, so that constraints work on them as they are. A *stand* in the scene shows them, moved and tinted.
"""
