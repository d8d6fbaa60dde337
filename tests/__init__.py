"""Does the software behave?"""
