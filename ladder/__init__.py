"""The verification ladder: what the app holds, from L0 to L4."""
