"""Advice about settings, and how the predictions have fared. Reading it changes nothing."""
