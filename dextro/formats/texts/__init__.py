"""Tables of texts, as `embed` and `link` read and write them. Rows travel as Arrow tables."""
