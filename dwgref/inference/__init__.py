"""Evidence beyond one Granger graph: within a step, and across subjects."""
