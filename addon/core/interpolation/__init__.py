"""The interpolation methods. `methods.METHODS` is the one table that names them."""
