"""The ``dwgref`` command: its grammar, its commands and what they write."""
