"""What the shop does, with no knowledge of HTTP."""
