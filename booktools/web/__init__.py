"""What runs in the reader's browser: its packages, their licences, and our bundles."""
