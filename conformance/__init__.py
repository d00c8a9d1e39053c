"""Cases, judging, running and reporting."""
