"""One HTML page on how far a model can be trusted."""
