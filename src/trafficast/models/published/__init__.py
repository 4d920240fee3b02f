"""The four published methods and their rivals, composed from the pieces in `numerics`."""
