"""What the analyst's verbs show: text, JSON, pictures and the page."""
