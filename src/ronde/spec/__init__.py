"""From a line, a loop file or config.toml to a checked Spec, and back to words."""
