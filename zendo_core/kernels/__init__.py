"""Bare compiled loops. They check nothing: the modules that call them do.

Nothing here imports from outside this package but the cache's location, because the compiled
code is keyed on this package's source alone.
"""
