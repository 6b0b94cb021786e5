"""Self-contained pages, for one person or for a study."""
