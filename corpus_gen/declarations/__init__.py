"""The exact declarations of public names, from sources, stubs and `.d.ts` files."""
