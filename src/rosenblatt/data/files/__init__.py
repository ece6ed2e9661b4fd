"""One reader a format. Each yields a file as chunks of a table, so none needs the whole in memory."""
