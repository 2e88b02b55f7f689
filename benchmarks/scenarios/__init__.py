"""One file is one scenario, with its own table. It defines `cases(bench) -> list[Case]`."""
