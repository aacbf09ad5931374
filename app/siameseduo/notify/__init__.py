"""Sends events to Alertmanager, webhooks, chat and mail.

For each route, a `Sender` reads the events topic, and its `Channel` says which events it wants.
They wait in a `Backlog` until the `Target` has accepted them.
"""
