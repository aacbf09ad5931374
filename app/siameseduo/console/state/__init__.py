"""What the console reads from Kafka, and its one way to write there."""
