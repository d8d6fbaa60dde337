"""Makes one small mistake at a time in the mathematical core, and asks whether a test notices."""
