"""What runs in the reader's browser: the packages that it needs, their licences, and our bundles."""
