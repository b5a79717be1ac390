# Prometheus rules for a scrape job named certkeeper, with honor_labels. The chart puts in the name of its own job.
# Replicas report the same certificate and one of them may be behind, so each rule takes the best that any reports.
groups:
  - name: certkeeper
    rules:
      - alert: CertkeeperCertificateExpiring
        # Half way from the renewal to the expiry, which suits any validity.
        expr: |
          max by (namespace, name, role) (
            certkeeper_certificate_renewal_timestamp_seconds{job="certkeeper"}
            + certkeeper_certificate_expiration_timestamp_seconds{job="certkeeper"}
          ) / 2 < time()
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.namespace }}/{{ $labels.name }} expires soon. Half of the time from its renewal date to its expiry has passed.
          description: Run `certkeeper status -n {{ $labels.namespace }} --tls-secret {{ $labels.name }}`.

      - alert: CertkeeperRenewalOverdue
        expr: |
          max by (namespace, name, role) (
            certkeeper_certificate_renewal_timestamp_seconds{job="certkeeper"}
            unless certkeeper_certificate_external{job="certkeeper"} == 1
          ) < time()
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.namespace }}/{{ $labels.name }} was due for renewal over an hour ago, and has not been renewed.
          description: Run `certkeeper status -n {{ $labels.namespace }} --tls-secret {{ $labels.name }}`.

      - alert: CertkeeperOwnCertificateDue
        expr: |
          max by (namespace, name, role) (
            certkeeper_certificate_renewal_timestamp_seconds{job="certkeeper"}
            and certkeeper_certificate_external{job="certkeeper"} == 1
          ) < time()
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Your own {{ $labels.role }} for {{ $labels.namespace }}/{{ $labels.name }} expires soon.
          description: certkeeper does not renew it. Put a new one in its Secret.

      - alert: CertkeeperCertificateUnsound
        expr: max by (namespace, name) (certkeeper_certificate_sound{job="certkeeper"}) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.namespace }}/{{ $labels.name }} holds no usable leaf, or a target does not trust it.'
          description: Run `certkeeper status -n {{ $labels.namespace }} --tls-secret {{ $labels.name }}`.

      - alert: CertkeeperCertificateUnkept
        expr: max by (namespace, name) (certkeeper_servingcertificate_unkept{job="certkeeper", reason!="Excluded"}) == 1
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: The operator does not issue or renew the ServingCertificate {{ $labels.namespace }}/{{ $labels.name }}.
          description: Run `kubectl describe servingcertificate -n {{ $labels.namespace }} {{ $labels.name }}`.

      - alert: CertkeeperNamespaceUnserved
        expr: max by (controller) (certkeeper_unserved_namespaces{job="certkeeper"}) > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: The operator's controller {{ $labels.controller }} cannot list a namespace, so it issues and renews nothing there.
          description: Its log names the namespace and the cause.

      - alert: CertkeeperTargetOutOfSync
        expr: max by (namespace, name, target) (certkeeper_target_in_sync{job="certkeeper"}) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.target }} does not have the current CA bundle of {{ $labels.namespace }}/{{ $labels.name }}.'
          description: The Events in {{ $labels.namespace }} say why.

      - alert: CertkeeperRotationHeld
        expr: max by (namespace, name) (certkeeper_rotation_held{job="certkeeper"}) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The CA rotation of {{ $labels.namespace }}/{{ $labels.name }} is waiting for a target or a server.
          description: '`certkeeper status -n {{ $labels.namespace }} --tls-secret {{ $labels.name }}` shows which.'

      - alert: CertkeeperServerStale
        expr: max by (namespace, name, pod) (certkeeper_probe_server_stale{job="certkeeper"}) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Pod {{ $labels.namespace }}/{{ $labels.pod }} does not present the leaf in {{ $labels.name }}.
          description: Restart the Pod. To prevent this, make the server reload its certificate when the files change.

      - alert: CertkeeperWebhookFailing
        expr: max by (namespace, name) (certkeeper_probe_request_failing{job="certkeeper"}) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The API server cannot call the webhook of {{ $labels.namespace }}/{{ $labels.name }}.
          description: Run `certkeeper doctor`.

      - alert: CertkeeperNoLeader
        expr: max by (job, name) (leader_election_master_status{job="certkeeper"}) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No replica of {{ $labels.job }} holds the Lease {{ $labels.name }}.
          description: The replicas' logs say why.

      - alert: CertkeeperDown
        expr: absent(certkeeper_build_info{job="certkeeper"})
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: No replica of {{ $labels.job }} is being scraped, so no other certkeeper alert can fire.
          description: Check that its Pods are running, and that Prometheus can scrape them.
