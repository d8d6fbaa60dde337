"""What every layer may use: array types, errors, memory limits, compilation and workers."""
