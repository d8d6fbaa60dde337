"""The simpler explanations that an edge must beat, and the evidence on which each is taken up."""
