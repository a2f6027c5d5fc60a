"""Each kind of lesson has a module here, with a `find(exchange)` that `distilling` calls."""
