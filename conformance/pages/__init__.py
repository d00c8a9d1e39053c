"""JSON reports as pages for people: Markdown, and one self-contained HTML file."""
