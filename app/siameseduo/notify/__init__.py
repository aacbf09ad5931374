"""Sends problems and their events to Alertmanager, webhooks, chat and mail.

For each route, an `EventSender` reads the events topic, and its `Channel` says which events it
wants. The `NewsDesk` decides when they are worth a message, and a `Backlog` keeps that until the
`Target` has accepted it.
"""
