"""Labelled directed graphs: their tables, their scores against a truth, and their picture."""
