"""Config, project files, diagnostics, the cache and child processes."""
