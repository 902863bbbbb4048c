"""What users run: the HTTP service, its page, the command line and the Ray adapter."""
