apiVersion: v2
name: siameseduo
description: Workers that watch a Kafka topic of sensor readings, and learn from few labels.
version: 0.2.0
appVersion: 0.2.0
