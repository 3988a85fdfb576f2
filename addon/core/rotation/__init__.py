"""Rotation representations and the conversions between them.

Column vectors, right-handed axes, active rotations, radians, quaternions as w, x, y, z.
These functions trust their float64 arguments; `addon.api` checks them first.
"""
