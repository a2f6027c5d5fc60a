"""One module for each kind of lesson, with a `find(exchange)` that `distilling` calls."""
