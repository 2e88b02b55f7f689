"""A small interpreter that sends an imagined caller through a gate, to see if any path admits it.

It is the third walker of function bodies, because each asks what the others cannot answer:

- `evaluation` follows the one likely path of the set-up, and changes the objects that it meets.
- `flow` summarises a function once for all requests. It asks where a value may go, not which
  branch runs for whom, and says nothing where it is unsure.
- A probe needs every path for one caller. It forks at each test that it cannot decide, keeps its
  writes apart from the shared objects, and takes whatever it cannot follow for a way in.

All three walk the nodes of `python`, and the other two ask `evaluation` what a name means.
"""
