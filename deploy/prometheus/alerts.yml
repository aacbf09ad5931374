# Each alert has an entry in docs/operations.md. Every worker gives the same value for a
# model's state, hence `max`; each counts only its own work, hence `sum`.
groups:
  - name: siameseduo
    rules:
      - alert: SiameseduoNoWorker
        expr: absent(siameseduo_ready == 1)
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "No worker is ready, so nothing is being scored."}

      # A worker is known by its metrics, since its job has any name and may hold other pods.
      - alert: SiameseduoWorkerUnready
        expr: |
          up == 0 and on (job, instance) last_over_time(siameseduo_ready[1d])
          or siameseduo_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Worker {{ $labels.instance }} is down or not ready."}

      - alert: SiameseduoWorkerRestarting
        expr: changes(siameseduo_process_start_time_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations: {summary: "Worker {{ $labels.instance }} keeps restarting."}

      - alert: SiameseduoFallingBehind
        expr: |
          sum by (job, topic) (siameseduo_lag_records) > 1000
          and sum by (job, topic) (deriv(siameseduo_lag_records[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The lag on the {{ $labels.topic }} topic keeps growing."}

      # A worker finds the gap as it starts, often before its first scrape: hence the second half.
      - alert: SiameseduoRecordsExpired
        expr: |
          sum by (job, topic) (
            increase(siameseduo_expired_records_total[1h]) > 0
            or siameseduo_expired_records_total > 0
              and ignoring (topic) time() - siameseduo_process_start_time_seconds < 3600
          )
        labels: {severity: critical}
        annotations: {summary: "Records on the {{ $labels.topic }} topic expired unread."}

      - alert: SiameseduoBlind
        expr: max by (job, model, cause) (siameseduo_blind{cause!="off"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Model {{ $labels.model }} cannot see faults: {{ $labels.cause }}."}

      # Apart, since a model may be meant only to classify.
      - alert: SiameseduoEventsOff
        expr: max by (job, model) (siameseduo_blind{cause="off"}) > 0
        for: 5m
        labels: {severity: info}
        annotations: {summary: "Model {{ $labels.model }} is set to raise no events."}

      - alert: SiameseduoReadingsLeftOut
        expr: |
          sum by (job, model) (
            max by (job, model, what) (rate(siameseduo_irregular_total{what=~"late|ahead"}[15m]))
          ) > 0.1 * sum by (job, model) (rate(siameseduo_readings_total[15m]))
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Many readings of model {{ $labels.model }} are late or ahead."}

      - alert: SiameseduoTooManySources
        expr: |
          max by (job, model) (
            increase(siameseduo_irregular_total{what="forgotten_at_limit"}[1h])
          ) > 0
        labels: {severity: warning}
        annotations: {summary: "Model {{ $labels.model }} forgets sources for want of room."}

      - alert: SiameseduoNoReadings
        expr: sum by (job, model) (rate(siameseduo_readings_total[15m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Model {{ $labels.model }} gets no readings."}

      - alert: SiameseduoDeadLetters
        expr: sum by (job, stage) (increase(siameseduo_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.stage }} stage is refusing messages."}

      - alert: SiameseduoQuestionsUnanswered
        expr: |
          max by (job, model) (siameseduo_open_queries) > 0
          unless time() - max by (job, model) (siameseduo_model_trained_timestamp_seconds) < 86400
        for: 2h
        labels: {severity: info}
        annotations: {summary: "Model {{ $labels.model }} has questions, and no label for a day."}

      # On the top of the interval, so that a few unlucky checks do not raise it.
      - alert: SiameseduoAccuracyLow
        expr: max by (job, model) (siameseduo_estimated_accuracy{value="high"}) < 0.8
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Model {{ $labels.model }} is very likely under 80% accurate."}

      - alert: SiameseduoDrift
        expr: max by (job, model) (increase(siameseduo_drift_alarms_total[30m])) > 0
        labels: {severity: info}
        annotations: {summary: "The readings of model {{ $labels.model }} have changed."}

      - alert: SiameseduoRouteFailing
        expr: max by (job, route) (siameseduo_route_failing) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Events cannot be sent by route {{ $labels.route }}."}

      - alert: SiameseduoEventRefused
        expr: sum by (job, route) (increase(siameseduo_notifications_total{outcome="refused"}[1h])) > 0
        labels: {severity: critical}
        annotations: {summary: "Route {{ $labels.route }} refused an event, so nobody was told of it."}

      - alert: SiameseduoEventOpen
        expr: max by (job, model, type) (siameseduo_open_events) > 0
        labels: {severity: warning}
        annotations: {summary: "Model {{ $labels.model }} has an open {{ $labels.type }} event."}

      - alert: SiameseduoEventCritical
        expr: max by (job, model, type) (siameseduo_critical_events) > 0
        labels: {severity: critical}
        annotations: {summary: "Model {{ $labels.model }} has a critical {{ $labels.type }} event."}
