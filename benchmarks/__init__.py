"""Measurements of speed and accuracy, and the papers' experiments. Run each with ``python -m``."""
