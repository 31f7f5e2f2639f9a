"""HierBayes, this project's own method: spike-and-slab regression with a learned hierarchy."""
