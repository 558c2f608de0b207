"""One module for each corpus, which turns its download into the rows of a manifest."""
