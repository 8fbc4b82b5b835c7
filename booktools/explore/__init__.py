"""The page `explore`: `data` works out its numbers, and `page` puts it into the site."""
