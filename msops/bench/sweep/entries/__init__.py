"""One module for each family of operators. The sweep runs each module's `ENTRIES`."""
