"""npm: from a package's `exports` map to the declarations in its `.d.ts` files."""
