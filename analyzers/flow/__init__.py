"""One flow analysis for every flow rule: function summaries, joined into a call graph."""
