"""One reader for each file format. `dispatch` selects among them."""
