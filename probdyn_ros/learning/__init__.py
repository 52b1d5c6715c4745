"""Clean rows go in, and a snapshot comes out. Nothing here knows of contacts."""
