"""Which texts to write, and running the jobs that write them."""
