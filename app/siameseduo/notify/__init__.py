"""Sends events to Alertmanager, webhooks, chat and mail."""
