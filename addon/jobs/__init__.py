"""The jobs. Each takes targets and options, plans everything, then writes it all or nothing.

A job is a generator: it yields its progress from 0 to 1 while it only reads, so that it can be dropped
at any yield, and returns a report.
"""
