"""The side that runs in the project's interpreter: Python 3.9+, and the standard library only.

`runtime.channel` loads this folder as a package of its own, so nothing here may import from outside
it.
"""
