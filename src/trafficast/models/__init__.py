"""The model contract, the boundary that every forecast crosses, and the models."""
