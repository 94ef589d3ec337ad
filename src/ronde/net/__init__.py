"""One HTTP client for every loop, and the names of the ways in which a connection fails."""
