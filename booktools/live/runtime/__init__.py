"""What runs a live cell inside the browser's Python. It imports nothing else of `booktools`."""
