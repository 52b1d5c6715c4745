"""`probdyn inspect`: what the data has taught a model."""
