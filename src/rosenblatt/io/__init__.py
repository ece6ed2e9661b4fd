"""Files, frames and arrays in, one table type out; and safe writing."""
