"""Linear-Gaussian algebra that knows no robots."""
