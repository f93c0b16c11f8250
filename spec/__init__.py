"""The standard: its prose, its rule catalogue, and the types of its formats."""
