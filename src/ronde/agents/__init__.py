"""Back ends: the ways to reach an agent."""
