"""The abstract interpreter that follows set-up code without running it."""
