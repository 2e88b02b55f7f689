"""One file is one scenario, with its own table. It defines `cases(bench) -> list[Case]`.

It may name more peers, pinned, as `PEERS = ["mypy==1.18.2"]`; their commands are in `bench.peers`.
It may set `BUDGET_SECONDS`, within which the runs of each case must fit. Cases run in their order.
A case times a command or a function, such as a call to an MCP server that is held open:

    server = bench.serve(app)
    Case("routes", lambda: server.call("nifra_routes"), verify=..., server_pid=server.pid)
"""
