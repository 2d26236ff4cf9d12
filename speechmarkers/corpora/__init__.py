"""One reader for each way in which users bring recordings."""
