"""Results for people: tables of text, pictures, and the step-through page."""
