"""The kinds of detector: what each is on disk, and how it scores a text."""
