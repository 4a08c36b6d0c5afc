"""One parser for a whole cluster, over HTTP."""
