"""One module for each agent in `recallctl.protocol.agents`. Each defines a `FORMAT`."""
