"""Hadoop Streaming's command line, settings and classes, turned into a job."""
