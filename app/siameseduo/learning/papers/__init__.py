"""The published methods: SiameseDuo++ (2025), and the three that it is compared with."""
