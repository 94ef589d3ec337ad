"""Files that run inside the watched project's own Python or node, and so import nothing of ronde.

A probe appends one JSON object a line to the file that RONDE_REPORT names: see runners/records.py.
RONDE_ONLY names a JSON list of the tests to run.
"""
