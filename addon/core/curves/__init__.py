"""F-curves as frozen arrays: how Blender plays them, and edits that keep their shape."""
