# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: one worker stops being ready, then the other
    interval: 1m
    input_series:
      - {series: 'siameseduo_ready{job="siameseduo", instance="a"}', values: 1x4 0x20}
      - {series: 'siameseduo_ready{job="siameseduo", instance="b"}', values: 1x14 0x10}
    alert_rule_test:
      - {eval_time: 8m, alertname: SiameseduoWorkerUnready}
      - eval_time: 12m
        alertname: SiameseduoWorkerUnready
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: warning, instance: a}
            exp_annotations: {summary: "Worker a is down or not ready."}
      - {eval_time: 14m, alertname: SiameseduoNoWorker}
      - eval_time: 20m
        alertname: SiameseduoNoWorker
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker is ready, so nothing is being scored."}

  - name: a worker cannot be scraped
    interval: 1m
    input_series:
      - {series: 'siameseduo_ready{job="kubernetes-pods", instance="a"}', values: 1 stale}
      - {series: 'up{job="kubernetes-pods", instance="a"}', values: 1 0x10}
      - {series: 'up{job="kubernetes-pods", instance="no worker"}', values: 1 0x10}
    alert_rule_test:
      - eval_time: 7m
        alertname: SiameseduoWorkerUnready
        exp_alerts:
          - exp_labels: {job: kubernetes-pods, severity: warning, instance: a}
            exp_annotations: {summary: "Worker a is down or not ready."}

  - name: one restart is let pass
    interval: 1m
    input_series:
      - {series: 'siameseduo_process_start_time_seconds{job="siameseduo", instance="a"}', values: 1x4 2x4 3x4 4x4}
    alert_rule_test:
      - {eval_time: 8m, alertname: SiameseduoWorkerRestarting}
      - eval_time: 17m
        alertname: SiameseduoWorkerRestarting
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: warning, instance: a}
            exp_annotations: {summary: "Worker a keeps restarting."}

  - name: a backlog that is being worked off is let pass
    interval: 1m
    input_series:
      - {series: 'siameseduo_lag_records{job="siameseduo", instance="a", topic="readings"}', values: 0+500x30}
      - {series: 'siameseduo_lag_records{job="siameseduo", instance="a", topic="journal"}', values: 90000-500x30}
    alert_rule_test:
      - {eval_time: 8m, alertname: SiameseduoFallingBehind}
      - eval_time: 20m
        alertname: SiameseduoFallingBehind
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: warning, topic: readings}
            exp_annotations: {summary: "The lag on the readings topic keeps growing."}

  - name: readings expire under a running worker
    interval: 1m
    input_series:
      - {series: 'siameseduo_expired_records_total{job="siameseduo", instance="a", topic="readings"}', values: 0x5 70x90}
    alert_rule_test:
      - {eval_time: 4m, alertname: SiameseduoRecordsExpired}
      - eval_time: 8m
        alertname: SiameseduoRecordsExpired
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: critical, topic: readings}
            exp_annotations: {summary: "Records on the readings topic expired unread."}
      - {eval_time: 80m, alertname: SiameseduoRecordsExpired}

  - name: a worker finds that labels have expired before its first scrape
    interval: 1m
    input_series:
      - {series: 'siameseduo_expired_records_total{job="siameseduo", instance="a", topic="labels"}', values: 3x90}
      - {series: 'siameseduo_expired_records_total{job="siameseduo", instance="a", topic="readings"}', values: 0x90}
      - {series: 'siameseduo_process_start_time_seconds{job="siameseduo", instance="a"}', values: 0x90}
    alert_rule_test:
      - eval_time: 2m
        alertname: SiameseduoRecordsExpired
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: critical, topic: labels}
            exp_annotations: {summary: "Records on the labels topic expired unread."}
      - {eval_time: 80m, alertname: SiameseduoRecordsExpired}

  - name: a model is blind for a while, beside one that only classifies
    interval: 1m
    input_series:
      - {series: 'siameseduo_blind{job="siameseduo", instance="a", model="pumps", cause="no_normal_class"}', values: 1x9 0x9}
      - {series: 'siameseduo_blind{job="siameseduo", instance="a", model="pumps", cause="off"}', values: 0x19}
      - {series: 'siameseduo_blind{job="siameseduo", instance="a", model="fans", cause="off"}', values: 1x19}
    alert_rule_test:
      - {eval_time: 3m, alertname: SiameseduoBlind}
      - {eval_time: 3m, alertname: SiameseduoEventsOff}
      - eval_time: 8m
        alertname: SiameseduoBlind
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: critical, model: pumps, cause: no_normal_class}
            exp_annotations: {summary: "Model pumps cannot see faults: no_normal_class."}
      - {eval_time: 15m, alertname: SiameseduoBlind}
      - eval_time: 15m
        alertname: SiameseduoEventsOff
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: info, model: fans}
            exp_annotations: {summary: "Model fans is set to raise no events."}

  - name: a few late readings are let pass, and so are sources that have gone
    interval: 1m
    input_series:
      - {series: 'siameseduo_readings_total{job="siameseduo", instance="a", model="pumps"}', values: 0+100x80}
      - {series: 'siameseduo_irregular_total{job="siameseduo", instance="a", model="pumps", what="late"}', values: 0+2x39 80+50x40}
      - {series: 'siameseduo_irregular_total{job="siameseduo", instance="a", model="pumps", what="forgotten"}', values: 0+5x80}
      - {series: 'siameseduo_irregular_total{job="siameseduo", instance="a", model="pumps", what="forgotten_at_limit"}', values: 0x49 3x30}
    alert_rule_test:
      - {eval_time: 39m, alertname: SiameseduoReadingsLeftOut}
      - {eval_time: 39m, alertname: SiameseduoTooManySources}
      - eval_time: 70m
        alertname: SiameseduoReadingsLeftOut
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: warning, model: pumps}
            exp_annotations: {summary: "Many readings of model pumps are late or ahead."}
      - eval_time: 70m
        alertname: SiameseduoTooManySources
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: warning, model: pumps}
            exp_annotations: {summary: "Model pumps forgets sources for want of room."}

  - name: readings that move to another worker have not stopped
    interval: 1m
    input_series:
      - {series: 'siameseduo_readings_total{job="siameseduo", instance="a", model="pumps"}', values: 500x70}
      - {series: 'siameseduo_readings_total{job="siameseduo", instance="b", model="pumps"}', values: 0+60x35 2100x35}
    alert_rule_test:
      - {eval_time: 35m, alertname: SiameseduoNoReadings}
      - eval_time: 68m
        alertname: SiameseduoNoReadings
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: warning, model: pumps}
            exp_annotations: {summary: "Model pumps gets no readings."}

  - name: a single dead letter
    interval: 1m
    input_series:
      - {series: 'siameseduo_dead_letters_total{job="siameseduo", instance="a", stage="label"}', values: 0x5 1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: SiameseduoDeadLetters}
      - eval_time: 8m
        alertname: SiameseduoDeadLetters
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: warning, stage: label}
            exp_annotations: {summary: "The label stage is refusing messages."}
      - {eval_time: 30m, alertname: SiameseduoDeadLetters}

  - name: a model that has never had a label, beside one that had one lately
    interval: 4m
    input_series:
      - {series: 'siameseduo_open_queries{job="siameseduo", instance="a", model="fans"}', values: 3x40}
      - {series: 'siameseduo_open_queries{job="siameseduo", instance="a", model="pumps"}', values: 3x40}
      - {series: 'siameseduo_model_trained_timestamp_seconds{job="siameseduo", instance="a", model="pumps"}', values: 60x40}
    alert_rule_test:
      - {eval_time: 1h, alertname: SiameseduoQuestionsUnanswered}
      - eval_time: 150m
        alertname: SiameseduoQuestionsUnanswered
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: info, model: fans}
            exp_annotations: {summary: "Model fans has questions, and no label for a day."}

  - name: a low estimate with a wide interval is let pass
    interval: 1m
    input_series:
      - {series: 'siameseduo_estimated_accuracy{job="siameseduo", instance="a", model="pumps", value="estimate"}', values: 0.6x80}
      - {series: 'siameseduo_estimated_accuracy{job="siameseduo", instance="a", model="pumps", value="high"}', values: 0.9x39 0.7x40}
    alert_rule_test:
      - {eval_time: 39m, alertname: SiameseduoAccuracyLow}
      - eval_time: 75m
        alertname: SiameseduoAccuracyLow
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: warning, model: pumps}
            exp_annotations: {summary: "Model pumps is very likely under 80% accurate."}

  - name: two workers that see one drift and one event raise each once
    interval: 1m
    input_series:
      - {series: 'siameseduo_drift_alarms_total{job="siameseduo", instance="a", model="pumps"}', values: 2x5 3x40}
      - {series: 'siameseduo_drift_alarms_total{job="siameseduo", instance="b", model="pumps"}', values: 2x5 3x40}
      - {series: 'siameseduo_open_events{job="siameseduo", instance="a", model="pumps", type="fault"}', values: 0x5 1x5 0x5}
      - {series: 'siameseduo_open_events{job="siameseduo", instance="b", model="pumps", type="fault"}', values: 0x5 1x5 0x5}
      - {series: 'siameseduo_critical_events{job="siameseduo", instance="a", model="pumps", type="fault"}', values: 0x8 1x2 0x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: SiameseduoDrift}
      - eval_time: 10m
        alertname: SiameseduoDrift
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: info, model: pumps}
            exp_annotations: {summary: "The readings of model pumps have changed."}
      - {eval_time: 40m, alertname: SiameseduoDrift}
      - eval_time: 8m
        alertname: SiameseduoEventOpen
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: warning, model: pumps, type: fault}
            exp_annotations: {summary: "Model pumps has an open fault event."}
      - {eval_time: 14m, alertname: SiameseduoEventOpen}
      - {eval_time: 8m, alertname: SiameseduoEventCritical}
      - eval_time: 10m
        alertname: SiameseduoEventCritical
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: critical, model: pumps, type: fault}
            exp_annotations: {summary: "Model pumps has a critical fault event."}

  - name: a route that keeps failing, and not one that failed once
    interval: 1m
    input_series:
      - {series: 'siameseduo_route_failing{job="siameseduo", route="chat"}', values: 0x5 1x2 0x15 1x20}
    alert_rule_test:
      - {eval_time: 12m, alertname: SiameseduoRouteFailing}
      - eval_time: 35m
        alertname: SiameseduoRouteFailing
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: critical, route: chat}
            exp_annotations: {summary: "Events cannot be sent by route chat."}

  - name: an event that a route would not take
    interval: 1m
    input_series:
      - {series: 'siameseduo_notifications_total{job="siameseduo", route="chat", outcome="refused"}', values: 0x10 1x100}
    alert_rule_test:
      - {eval_time: 9m, alertname: SiameseduoEventRefused}
      - eval_time: 15m
        alertname: SiameseduoEventRefused
        exp_alerts:
          - exp_labels: {job: siameseduo, severity: critical, route: chat}
            exp_annotations: {summary: "Route chat refused an event, so nobody was told of it."}
      - {eval_time: 90m, alertname: SiameseduoEventRefused}
