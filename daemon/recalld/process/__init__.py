"""The daemon as a process: its lock, sockets, signals and service manager."""
