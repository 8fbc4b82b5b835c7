"""What the search page looks through. Its script is in `web/search`."""
