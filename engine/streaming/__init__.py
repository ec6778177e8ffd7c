"""Outside programs as stages of a job, and Hadoop Streaming's command line turned into such a job."""
