"""`embed` and `link`: jobs that go through a table of texts, a batch at a time."""
