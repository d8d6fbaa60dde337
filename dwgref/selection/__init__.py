"""From a path of candidate graphs to one graph: refits, criteria, lag order and the rules."""
