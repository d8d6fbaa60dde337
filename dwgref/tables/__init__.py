"""From files and frames, as people save them, to tables of numbers in time order."""
