"""What SQL text does, told from its tokens."""
