"""Siamese and plain networks: their pairs, their augmentation and the engines that run them."""
