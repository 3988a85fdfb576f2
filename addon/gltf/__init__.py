"""glTF files as they are delivered. Only `exporting`, `filming`, `takes` and `hooks` need Blender."""
