# An empty value leaves its flag out, so that certkeeper's default holds. Names may hold templates, such as
# "{{ .Release.Name }}-webhook".

# deployment    a Deployment keeps one certificate
# job           no long-running Pod: a Job for each revision, and a CronJob that renews
# operator      a Deployment keeps every ServingCertificate
# cert-manager  an operator that stands in for cert-manager's selfSigned and ca issuers and its CA injector
# sidecar       no workload: a chart that depends on this one adds `certkeeper.container` to its Pod
# init          the same, as an init container that exits
mode: deployment

image:
  # No image is published. Build one with `make image`, push it to your registry, and name it here.
  repository: certkeeper
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:..., which takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The certificate, in every mode but operator and cert-manager. It needs a service, or else a tlsSecret and dnsNames or ips.
certificate:
  service: ""
  clusterDomain: "" # cluster.local
  dnsNames: []
  ips: []
  # server, client or both. A certificate for a client alone needs only a tlsSecret and a commonName or uris.
  usages: [] # [server]
  commonName: "" # the first DNS name
  organizations: []
  uris: []
  # The objects that get its CA bundle: validatingwebhookconfiguration/NAME, mutatingwebhookconfiguration/NAME, crd/NAME,
  # apiservice/NAME, configmap/NAME or configmap/NAMESPACE/NAME.
  inject: []
  caSecret: "" # <service>-ca
  tlsSecret: "" # <service>-tls
  caValidity: "" # 365d
  tlsValidity: "" # 150d
  renewBefore: "" # a third of tlsValidity
  caRenewBefore: "" # a third of caValidity
  propagationDelay: "" # 2m
  retireAfter: "" # when the old CA's last leaf has expired
  keyAlgorithm: "" # ecdsa-p256
  # The CA Secret is yours: it is waited for, and only read.
  externalCa: false
  # Take over another tool's Secrets: all, or tls.
  adopt: ""
  # The TLS Secret's data keys, such as {cert: cert, key: key, ca: ca}.
  secretKeys: {}
  # Labels and annotations for the Secrets that certkeeper writes, such as an admission policy may require.
  secretLabels: {}
  secretAnnotations: {}
  # Also store tls-combined.pem.
  combinedPem: false
  # Also store keystore.p12 and truststore.p12, with the password in this Secret: NAME, or NAME/KEY.
  pkcs12PasswordSecret: ""
  pkcs12Profile: "" # modern
  # Name constraints for the CA: domains, CIDRs, uri:DOMAIN or email:DOMAIN.
  caPermittedNames: []
  caExcludedNames: []

# Workloads to roll out for each new leaf, such as deployment/webhook.
restart: []

# Annotate the Pods that mount the TLS Secret when it changes, so that they get it in a second instead of a minute. This
# grants list and patch on Pods. In mode operator, those rights serve each ServingCertificate with `refreshMounts: true`.
refreshMounts: false

# Modes sidecar and init: the files that the server reads.
files:
  dir: /var/run/certkeeper
  mode: "" # "0640", in quotes
  # A signal needs shareProcessNamespace, the server's user, and the pid file's volume in extraVolumeMounts.
  reloadSignal: ""
  reloadPidFile: ""
  reloadUrl: ""

# Modes deployment and sidecar: check what the Service's endpoints present. In mode operator, `enabled` grants the
# rights that a ServingCertificate with `probe: true` needs.
probe:
  enabled: false
  interval: "" # 60s
  # An object that the webhook reviews. It is created as a dry run at each interval.
  request: {}

# Modes deployment and sidecar: webhook configurations to create only once the server answers with the certificate.
register:
  manifests: []
  unregisterOnExit: false
  serverAddress: ""
  webhookTimeout: ""

job:
  # The CronJob must run several times within certificate.renewBefore.
  schedule: "17 * * * *"
  timeout: "" # 2m
  backoffLimit: 6
  # With metrics.alerts: how long the CronJob may go without a success.
  alertAfterHours: 24

operator:
  # Choose from certificates, services, load-balancer and cert-manager. In mode operator the default is the first two,
  # and the third with an ARN. Mode cert-manager runs the last, and any that you name.
  controllers: []
  # By default every namespace.
  namespaces: []
  selector: ""
  workers: null
  clusterDomain: "" # cluster.local
  # Lets a CA be shared with namespaces by their labels, and not only by their names.
  readNamespaceLabels: false
  # The namespaces whose ServingCertificates may put their CA in a ConfigMap of every other (spec.publishCa), and
  # whether in a ClusterTrustBundle too.
  publishCaFrom: []
  clusterTrustBundles: false
  loadBalancerArn: ""
  class: "" # certificate-controller
  # Live settings, each a string: logLevel, excludedNamespaces (a comma list) and loadBalancerClasses (lines of
  # CLASS: ARN). A change restarts no Pod.
  settings: {}
  # A ConfigMap of your own, in place of `settings`.
  settingsConfigMap: ""

# For the cert-manager controller.
certManager:
  # Where the Secrets of ClusterIssuers are. cert-manager's chart uses its own namespace too, usually cert-manager.
  # If you set operator.namespaces, `ca` ClusterIssuers need it among them.
  clusterResourceNamespace: "" # the release's
  # How long a new CA is trusted before it is used.
  propagationDelay: "" # 2m
  # Let the roles view, edit and admin cover Certificates and Issuers.
  aggregateRoles: true

crd:
  # Install the CRDs of the operator's controllers, except those that the cluster has from elsewhere or in a newer version.
  install: true

# More than one adds leader election, a PodDisruptionBudget, and a spread over nodes and zones.
replicas: 1

leaderElection:
  # null turns it on when there is more than one replica.
  enabled: null
  leaseName: "" # the TLS Secret's name; for an operator, the Deployment's
  leaseNamespace: "" # the release's
  leaseDuration: "" # 15s
  renewDeadline: "" # 10s
  retryPeriod: "" # 2s

# The port that serves /healthz, /readyz and /metrics.
port: 9402

metrics:
  # These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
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
resync: "" # 12h
kubeApi:
  qps: null # 50; an operator has no limit
  burst: null # 100

serviceAccount:
  # Modes sidecar and init create no account. Set `name` to the one that your Pod runs as.
  create: true
  name: ""
  annotations: {}
rbac:
  create: true

# The roles ignore extraArgs and extraEnv. Grant any rights that those need yourself.
extraArgs: []
extraEnv: []
extraVolumeMounts: []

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
# Replaces the default spread.
topologySpreadConstraints: []

fullnameOverride: ""
