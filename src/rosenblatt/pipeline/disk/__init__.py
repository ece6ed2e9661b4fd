"""The backend for files larger than memory."""
