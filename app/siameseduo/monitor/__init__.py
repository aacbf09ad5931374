"""The monitor, which runs one model's checks over its sources on a worker."""
