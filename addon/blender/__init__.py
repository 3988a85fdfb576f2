"""Reading and writing Blender data. Every difference between Blender versions lives here."""
