"""Shows a job while it runs and after: progress, the summary, the history and the web pages."""
