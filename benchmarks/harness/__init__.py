"""What every scenario shares: the app, the peers, the clock and the report."""
