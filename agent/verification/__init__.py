"""What happens after a turn: the gates, the guard over the gates, and repair."""
