"""A small interpreter that sends an imagined caller through a gate, to see if any path admits it.

The set-up interpreter follows one likely path. A proof needs every path, so this one forks at each
test that it cannot decide, and asks the other only for the values of names.
"""
