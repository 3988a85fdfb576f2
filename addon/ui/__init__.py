"""Panels, menus and the viewport overlay. They draw results; they compute none."""
