"""What is read and written: readings, labels, outputs and files."""
