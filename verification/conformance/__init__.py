"""The catalogue of problems, the checks that an answer must pass, and solvers to try them on."""
