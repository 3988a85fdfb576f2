"""The lessons. Each is a function from a share of its time to a figure, worked out by the in-house mathematics."""
