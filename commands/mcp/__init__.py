"""The MCP server: a view of the catalog, as the command line is."""
