"""Files and tables in, and files out."""
