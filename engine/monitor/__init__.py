"""Shows a job while it runs and after: progress, the history and the web pages."""
