"""Reports on stored results: the statistics, and the document sections that present them."""
