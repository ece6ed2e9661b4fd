"""Read files, frames and arrays into one type of table, and write outputs safely."""
