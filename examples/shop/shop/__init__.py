"""A small marketplace: users list products and order them from each other."""
