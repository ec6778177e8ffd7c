"""A Python job's mapper, combiner or reducer as a streaming program, for `mrengine task`."""
