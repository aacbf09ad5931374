"""The methods: arrays in, arrays out. No I/O, no Kafka and no clock."""
