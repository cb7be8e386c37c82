"""A report as text, Markdown, JSON or GitHub's workflow commands."""
