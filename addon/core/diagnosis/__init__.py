"""Finding rotation faults in tracks, and mending them."""
