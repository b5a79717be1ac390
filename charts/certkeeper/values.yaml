# An empty value means certkeeper's default, which the comment beside it shows. Names can contain templates, such as
# "{{ .Release.Name }}-webhook". docs/install.md has examples.

# How certkeeper runs:
#   deployment    a Deployment for each certificate in these values
#   job           no long-running Pod: a Job at each install or upgrade, and a CronJob that renews
#   operator      one Deployment for all ServingCertificate resources and annotated Services
#   cert-manager  one Deployment that replaces cert-manager's selfSigned and ca issuers and its CA injector
#   sidecar       a sidecar in your own Pod: your chart depends on this one, and includes `certkeeper.container`
#   init          like sidecar, but as an init container that writes the files once and exits
mode: deployment

image:
  # No image is published. Build one with `make image`, push it to your registry, and name it here.
  repository: certkeeper
  # Defaults to the chart's appVersion.
  tag: ""
  # A digest (sha256:...) is used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The certificate, in modes deployment, job, sidecar and init. Set `service`, or else `tlsSecret` with `dnsNames` or `ips`.
certificate:
  # The Service in front of your server, in the release's namespace. The certificate gets its DNS names.
  service: ""
  clusterDomain: "" # cluster.local
  # More names and addresses for the certificate.
  dnsNames: []
  ips: []
  # server, client or both. A client-only certificate needs `tlsSecret`, and `commonName` or `uris`.
  usages: [] # [server]
  commonName: "" # the first DNS name
  organizations: []
  uris: []
  # The objects into which certkeeper writes the CA bundle: validatingwebhookconfiguration/NAME,
  # mutatingwebhookconfiguration/NAME, crd/NAME, apiservice/NAME, configmap/NAME or configmap/NAMESPACE/NAME.
  inject: []
  # The Secret for the CA and its key. Do not mount it.
  caSecret: "" # <service>-ca
  # The Secret for the certificate and its key, which your server mounts.
  tlsSecret: "" # <service>-tls
  # How long the CA and the certificate are valid.
  caValidity: "" # 365d
  tlsValidity: "" # 150d
  # How long before they expire the certificate and the CA are renewed.
  renewBefore: "" # a third of tlsValidity
  caRenewBefore: "" # a third of caValidity
  # How long a new CA must be in every bundle before certkeeper issues a certificate from it.
  propagationDelay: "" # 2m
  # How long the old CA stays in the bundles after that.
  retireAfter: "" # until the last certificate that it signed has expired
  # ecdsa-p256, ecdsa-p384, rsa-2048, rsa-3072, rsa-4096 or ed25519.
  keyAlgorithm: "" # ecdsa-p256
  # You, or another certificate, provide the CA Secret. certkeeper waits for it, signs with it, and never writes it.
  externalCa: false
  # Take over the Secrets that another tool made: `all` for both, or `tls` for the TLS Secret only.
  adopt: ""
  # Other names for tls.crt, tls.key and ca.crt in the TLS Secret, such as {cert: cert, key: key, ca: ca}.
  secretKeys: {}
  # Labels and annotations for the Secrets, for example those that an admission policy requires.
  secretLabels: {}
  secretAnnotations: {}
  # Also store the key and the certificate together, as tls-combined.pem.
  combinedPem: false
  # Also store keystore.p12 and truststore.p12. This names the Secret that has their password: NAME or NAME/KEY.
  pkcs12PasswordSecret: ""
  # modern, or legacy for old readers.
  pkcs12Profile: "" # modern
  # Name constraints for the CA. Each is a domain, a CIDR, uri:DOMAIN or email:DOMAIN.
  caPermittedNames: []
  caExcludedNames: []

# More certificates, in modes deployment and job, beside or instead of `certificate`. Each gets its own workload,
# ServiceAccount and roles, whose names end in the item's `name`. An item takes the fields of `certificate`, and its own
# `restart`, `refreshMounts`, `probe` and `register`. It inherits none of those five values. All others apply to every item.
#   - name: policy
#     service: policy-webhook
#     inject: [validatingwebhookconfiguration/policy]
#     restart: [deployment/policy-webhook]
certificates: []

# Workloads to restart after each new certificate, such as deployment/webhook. Use it for a server that never reloads.
restart: []

# When the TLS Secret changes, annotate the Pods that mount it. The kubelet then updates their files in about a second
# instead of a minute. This grants list and patch on Pods. In mode operator it only grants those rights, and each
# ServingCertificate opts in with `refreshMounts: true`.
refreshMounts: false

# Modes sidecar and init: where certkeeper writes the certificate's files, and how it tells the server to reload them.
files:
  dir: /var/run/certkeeper
  # The key file's permissions, in quotes.
  mode: "" # "0640"
  # Send this signal, such as HUP, to the process in this pid file. The Pod needs shareProcessNamespace, both containers
  # need the same user, and extraVolumeMounts must mount the pid file's volume.
  reloadSignal: ""
  reloadPidFile: ""
  # Or POST to this URL.
  reloadUrl: ""

# Modes deployment and sidecar: connect to each Pod behind the Service, and check which certificate it presents.
# In mode operator, `enabled` grants the rights for that, and each ServingCertificate opts in with `probe: true`.
probe:
  enabled: false
  interval: "" # 60s
  # The manifest of an object that your webhook reviews. At each interval, certkeeper creates it as a dry run, which
  # shows whether the API server can call the webhook.
  request: {}

# Modes deployment and sidecar: let certkeeper create your webhook configurations, once the server presents the certificate.
register:
  # ValidatingWebhookConfigurations and MutatingWebhookConfigurations, without caBundle.
  manifests: []
  # Delete them when certkeeper stops or is uninstalled.
  unregisterOnExit: false
  # HOST:PORT for the webhooks to call instead of the Service, such as a developer's machine.
  serverAddress: ""
  # Overrides each webhook's timeoutSeconds, from 1s to 30s.
  webhookTimeout: ""

# Mode job.
job:
  # When the CronJob runs. It must run several times within certificate.renewBefore.
  schedule: "17 * * * *"
  # How long a run waits for the API server or for an object in `inject`. It also applies in mode init.
  timeout: "" # 2m
  backoffLimit: 6
  # With metrics.alerts, an alert fires when the CronJob has not succeeded for this long.
  alertAfterHours: 24

# Modes operator and cert-manager. See docs/operator.md.
operator:
  # Any of certificates, services, load-balancer and cert-manager. Mode operator runs certificates and services by default.
  # Mode cert-manager runs cert-manager and those that you list. Setting loadBalancerArn adds load-balancer to both defaults.
  controllers: []
  # The namespaces to watch.
  namespaces: [] # all
  # A label selector. The operator ignores the resources that do not match it.
  selector: ""
  # How many certificates are reconciled at once.
  workers: null
  clusterDomain: "" # cluster.local
  # Let the operator read namespaces, so that a CA can be shared by a namespace selector and not only by name.
  readNamespaceLabels: false
  # The namespaces whose ServingCertificates may use spec.publishCa, which copies a CA bundle to ConfigMaps in other namespaces.
  publishCaFrom: []
  # Let spec.publishCa also write ClusterTrustBundles.
  clusterTrustBundles: false
  # The load-balancer controller writes this AWS certificate ARN to the Services of this class.
  loadBalancerArn: ""
  class: "" # certificate-controller
  # Settings that change without a restart. Each is a string: logLevel, excludedNamespaces (separated by commas) and
  # loadBalancerClasses (one "CLASS: ARN" on each line).
  settings: {}
  # The name of your own ConfigMap with those settings, instead of `settings`.
  settingsConfigMap: ""

# Mode cert-manager. See docs/cert-manager.md.
certManager:
  # The namespace that holds the Secrets of ClusterIssuers. If you come from cert-manager, that is usually cert-manager.
  # If you set operator.namespaces and use ca ClusterIssuers, list this namespace there too.
  clusterResourceNamespace: "" # the release's namespace
  # How long a new CA must be in every bundle before certkeeper issues a certificate from it.
  propagationDelay: "" # 2m
  # Give users who have the built-in roles view, edit or admin the matching rights on Certificates and Issuers.
  aggregateRoles: true

crd:
  # Modes operator and cert-manager: install and upgrade the CRDs. A CRD is left alone if it is newer than the chart's, or if
  # another release or tool installed it.
  install: true

# More than one replica adds leader election, a PodDisruptionBudget, and a spread over nodes and zones.
replicas: 1

leaderElection:
  # With null, it is on when there is more than one replica.
  enabled: null
  leaseName: "" # the TLS Secret's name, or for an operator the Deployment's name
  leaseNamespace: "" # the release's namespace
  leaseDuration: "" # 15s
  renewDeadline: "" # 10s
  retryPeriod: "" # 2s

# The port that serves /healthz, /readyz and /metrics.
port: 9402

metrics:
  # serviceMonitor and alerts need the Prometheus Operator. Set `labels` to those by which your Prometheus selects them.
  serviceMonitor:
    enabled: false
    interval: 60s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

logLevel: "" # info
logFormat: "" # text
# How often certkeeper checks a certificate again although nothing has changed.
resync: "" # 12h
# The rate limit for requests to the API server.
kubeApi:
  qps: null # 50; an operator has no limit
  burst: null # 100

serviceAccount:
  # Modes sidecar and init create no account. Set `name` to the one that your Pod runs as.
  create: true
  # If you set a name, all items of `certificates` share that account, and so can read each other's keys.
  name: ""
  annotations: {}
rbac:
  create: true

# The chart derives no rights from extraArgs and extraEnv. If they need more rights, grant those yourself.
extraArgs: []
extraEnv: []
extraVolumeMounts: []

# The requests cover an operator with 1,000 certificates, and the limit one with 25,000. For more, see the table in
# docs/performance.md. There is no CPU limit, since it would slow repairs.
resources:
  requests:
    cpu: 5m
    memory: 16Mi
  limits:
    memory: 256Mi

# These settings meet the restricted Pod Security level. The image's user is 65532.
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
  seccompProfile:
    type: RuntimeDefault

# The values below apply to the Pod of modes deployment, job, operator and cert-manager.
podSecurityContext: {}
podLabels: {}
podAnnotations: {}
extraVolumes: []
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Replaces the default spread over nodes and zones.
topologySpreadConstraints: []

fullnameOverride: ""
