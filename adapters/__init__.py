"""Talk to stores: the adapter interface, its transports, and the built-in targets."""
