"""Results as text, pictures and the step-through page. Nothing here trains or proves."""
