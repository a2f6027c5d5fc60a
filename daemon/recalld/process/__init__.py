"""The daemon as a process: its settings, sockets, signals and service manager."""
