"""Tools as processes on NATS, which the agent can write, have checked, and start."""
