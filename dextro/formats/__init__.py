"""Vector files, one module a format, as streams of (words, rows) blocks."""
