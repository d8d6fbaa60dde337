"""The chance that each pair is an edge."""
