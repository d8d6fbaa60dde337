"""The ``dwgref`` command: its grammar, its three commands and what they write."""
