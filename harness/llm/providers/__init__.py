"""One module for each wire format. Each imports its SDK, so each is imported only when chosen."""
