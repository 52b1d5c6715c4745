"""Validation and filtering of joint signals."""
