"""What each job wants of one track, worked out with no Blender data at hand."""
