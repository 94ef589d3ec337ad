"""What `ronde schedule` prints: each function gives the text, and the steps that go with it."""
