"""The commands, each declared once, and the front ends derived from them."""
