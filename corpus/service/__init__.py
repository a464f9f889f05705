"""`corpus serve`: detecting and tracing over HTTP. It needs the extra `serve`."""
