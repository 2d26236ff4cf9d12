"""The report: a page for each recording, and one for the study."""
