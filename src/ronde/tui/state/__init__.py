"""What the screen knows. No Textual and no drawing."""
