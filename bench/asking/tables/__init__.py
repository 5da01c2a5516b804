"""From a table of targets to a domain that the engine can ask about."""
