"""The only place that knows what earlier releases stored. The rest sees today's form alone.

A part is migrated as it is read, on its plain tree, before that is checked against its type. Both
earlier releases marked their records in Kafka as format 1, so each step goes by what it finds.
"""
