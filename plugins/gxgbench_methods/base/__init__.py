"""The base classes of the bundled methods, with input validation, the design and model selection."""
