"""The one judge: of events against incidents, and of predictions against true classes."""
