"""What every layer may use: arrays, errors, arguments, wording, files, memory, compilation and workers."""
