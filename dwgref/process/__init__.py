"""The VAR process as an object apart from any estimate (thesis chapter 2)."""
