"""`ronde demo`: real loops, on local servers and a repository that are set up to break."""
