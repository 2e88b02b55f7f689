"""Mechanical fixes: codemods, and the loop that applies their edits."""
