"""The agent host and its component bus. It needs the extra `agent`."""
