"""What a worker tells its operators: probes, metrics, lag and logs."""
