"""Many subjects: a network for each, what they share, and how two sets of them differ."""
