"""The HTTP layer: one router for each resource."""
