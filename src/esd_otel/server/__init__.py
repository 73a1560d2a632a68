"""`esd serve`: receives traces, assesses and stores them, and serves the pages and the API."""
