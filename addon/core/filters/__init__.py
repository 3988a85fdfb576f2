"""Cleaning up captures. A *run* is a stretch of evenly spaced samples, and a *path* its poses laid flat."""
