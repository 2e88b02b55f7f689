"""How each Python codemod finds its edits. Imported only when a finding needs them."""
