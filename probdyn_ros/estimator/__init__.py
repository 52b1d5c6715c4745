"""Samples go in, predictions come out."""
