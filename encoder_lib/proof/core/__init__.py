"""The part of the kit that must be trusted. It imports nothing else of the kit."""
