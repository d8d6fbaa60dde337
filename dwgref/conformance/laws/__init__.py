"""The laws that every penalty must keep. Start with :func:`dwgref.check_penalty`."""
