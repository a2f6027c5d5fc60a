"""Says where some work stopped: snapshots, `resume` and handoffs."""
