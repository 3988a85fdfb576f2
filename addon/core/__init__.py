"""The mathematics, in NumPy alone: nothing here imports bpy or mathutils."""
