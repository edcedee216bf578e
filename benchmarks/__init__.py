"""Measurements of speed, memory, robustness and quality. Run them from the project's root."""
