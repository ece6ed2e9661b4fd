"""Shortcuts, which change no bit of what the plain loops give. ``selector`` picks among them."""
