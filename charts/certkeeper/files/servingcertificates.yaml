apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: servingcertificates.certkeeper.dev
  labels:
    app.kubernetes.io/name: certkeeper
    # The chart compares this label, so that it never replaces the CRD of a later release.
    app.kubernetes.io/version: 0.1.0
spec:
  group: certkeeper.dev
  scope: Namespaced
  names:
    kind: ServingCertificate
    listKind: ServingCertificateList
    plural: servingcertificates
    singular: servingcertificate
    shortNames: [scert]
    categories: [certkeeper]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Secret, type: string, jsonPath: .status.tlsSecret}
        # Strings, because a date column shows a time in the future as <invalid>.
        - {name: Renews, type: string, jsonPath: .status.renewalTime}
        - {name: Expires, type: string, jsonPath: .status.notAfter}
        - {name: CA Expires, type: string, priority: 1, jsonPath: .status.caNotAfter}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            A serving certificate and its CA, which `certkeeper operator` keeps valid. An object receives the CA bundle
            when it has the annotation certkeeper.dev/inject-ca-from with the value NAMESPACE/NAME.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - message: caSecret and tlsSecret (default <name>-ca and <name>-tls) must differ, since Pods must not mount the CA's key
              fieldPath: .spec.caSecret
              rule: >-
                (has(self.spec.caSecret) ? self.spec.caSecret : self.metadata.name + '-ca') !=
                (has(self.spec.tlsSecret) ? self.spec.tlsSecret : self.metadata.name + '-tls')
            - message: the name is too long to name the Secrets after it; shorten it, or give caSecret and tlsSecret
              rule: >-
                (has(self.spec.caSecret) || size(self.metadata.name) <= 250) &&
                (has(self.spec.tlsSecret) || size(self.metadata.name) <= 249)
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The certificate that is wanted. Durations are Go durations, which may also count days, such as 1d12h.
              type: object
              x-kubernetes-validations:
                - message: the certificate has no name; give service, dnsNames, ips or uris, or commonName for a client
                  rule: >-
                    has(self.service) || (has(self.dnsNames) && size(self.dnsNames) > 0) || (has(self.ips) && size(self.ips) > 0) ||
                    (has(self.uris) && size(self.uris) > 0) ||
                    (has(self.commonName) && has(self.usages) && size(self.usages) > 0 && !('server' in self.usages))
                - message: probe needs a server certificate; add server to usages
                  fieldPath: .usages
                  rule: "!has(self.probe) || !self.probe || !has(self.usages) || size(self.usages) == 0 || 'server' in self.usages"
                - message: certkeeper cannot put name constraints on the CA that you supply with externalCa; remove caPermittedNames and caExcludedNames
                  fieldPath: .externalCa
                  rule: >-
                    !has(self.externalCa) || !self.externalCa ||
                    ((!has(self.caPermittedNames) || size(self.caPermittedNames) == 0) &&
                    (!has(self.caExcludedNames) || size(self.caExcludedNames) == 0))
                - message: requires pkcs12PasswordSecret
                  fieldPath: .pkcs12Profile
                  rule: '!has(self.pkcs12Profile) || has(self.pkcs12PasswordSecret)'
                - message: the servers to probe are found through the Service; give service
                  fieldPath: .probe
                  rule: '!has(self.probe) || !self.probe || has(self.service)'
                - message: caNamespace requires caSecret, the name of the CA's Secret in that namespace
                  fieldPath: .caNamespace
                  rule: '!has(self.caNamespace) || has(self.caSecret)'
                - message: only a CA's owner can share it; remove shareCa or caNamespace
                  fieldPath: .shareCa
                  rule: '!has(self.caNamespace) || !has(self.shareCa)'
                - message: a certificate takes at most 256 names and addresses; use a wildcard
                  rule: '!has(self.dnsNames) || !has(self.ips) || size(self.dnsNames) + size(self.ips) <= 256'
                # CEL durations have no days and end at 292 years. So each value is read twice, with days as hours and
                # with days as nanoseconds, and its length is 24 times the first less 23 times the second.
                # getMilliseconds() is the whole length in Kubernetes, but only the fraction of a second in the CEL
                # specification. With % 1000 the rules are right either way.
                - message: a leaf cannot outlive its CA, so tlsValidity (default 150d) must be at most caValidity (default 365d)
                  fieldPath: .tlsValidity
                  rule: >-
                    [[duration((has(self.tlsValidity) ? self.tlsValidity : '150d').replace('d', 'h')),
                    duration((has(self.tlsValidity) ? self.tlsValidity : '150d').replace('d', 'ns')),
                    duration((has(self.caValidity) ? self.caValidity : '365d').replace('d', 'h')),
                    duration((has(self.caValidity) ? self.caValidity : '365d').replace('d', 'ns'))].map(d, d.getSeconds() * 1000 + d.getMilliseconds() % 1000)].all(ms,
                    24 * ms[0] - 23 * ms[1] <= 24 * ms[2] - 23 * ms[3])
                - message: must be shorter than tlsValidity (default 150d)
                  fieldPath: .renewBefore
                  rule: >-
                    !has(self.renewBefore) ||
                    [[duration(self.renewBefore.replace('d', 'h')),
                    duration(self.renewBefore.replace('d', 'ns')),
                    duration((has(self.tlsValidity) ? self.tlsValidity : '150d').replace('d', 'h')),
                    duration((has(self.tlsValidity) ? self.tlsValidity : '150d').replace('d', 'ns'))].map(d, d.getSeconds() * 1000 + d.getMilliseconds() % 1000)].all(ms,
                    24 * ms[0] - 23 * ms[1] < 24 * ms[2] - 23 * ms[3])
                - message: must be shorter than caValidity (default 365d)
                  fieldPath: .caRenewBefore
                  rule: >-
                    !has(self.caRenewBefore) ||
                    [[duration(self.caRenewBefore.replace('d', 'h')),
                    duration(self.caRenewBefore.replace('d', 'ns')),
                    duration((has(self.caValidity) ? self.caValidity : '365d').replace('d', 'h')),
                    duration((has(self.caValidity) ? self.caValidity : '365d').replace('d', 'ns'))].map(d, d.getSeconds() * 1000 + d.getMilliseconds() % 1000)].all(ms,
                    24 * ms[0] - 23 * ms[1] < 24 * ms[2] - 23 * ms[3])
                - message: must be shorter than renewBefore (default a third of tlsValidity)
                  fieldPath: .propagationDelay
                  rule: >-
                    !has(self.propagationDelay) ||
                    [[duration(self.propagationDelay.replace('d', 'h')),
                    duration(self.propagationDelay.replace('d', 'ns')),
                    duration((has(self.renewBefore) ? self.renewBefore : has(self.tlsValidity) ? self.tlsValidity : '150d').replace('d', 'h')),
                    duration((has(self.renewBefore) ? self.renewBefore : has(self.tlsValidity) ? self.tlsValidity : '150d').replace('d', 'ns'))].map(d, d.getSeconds() * 1000 + d.getMilliseconds() % 1000)].all(ms,
                    24 * ms[0] - 23 * ms[1] < (24 * ms[2] - 23 * ms[3]) / (has(self.renewBefore) ? 1 : 3))
                - message: must be shorter than caRenewBefore (default a third of caValidity)
                  fieldPath: .propagationDelay
                  rule: >-
                    !has(self.propagationDelay) ||
                    [[duration(self.propagationDelay.replace('d', 'h')),
                    duration(self.propagationDelay.replace('d', 'ns')),
                    duration((has(self.caRenewBefore) ? self.caRenewBefore : has(self.caValidity) ? self.caValidity : '365d').replace('d', 'h')),
                    duration((has(self.caRenewBefore) ? self.caRenewBefore : has(self.caValidity) ? self.caValidity : '365d').replace('d', 'ns'))].map(d, d.getSeconds() * 1000 + d.getMilliseconds() % 1000)].all(ms,
                    24 * ms[0] - 23 * ms[1] < (24 * ms[2] - 23 * ms[3]) / (has(self.caRenewBefore) ? 1 : 3))
              properties:
                service:
                  description: A Service in this namespace. Gives the names NAME, NAME.NS, NAME.NS.svc and NAME.NS.svc.<clusterDomain>.
                  type: string
                  maxLength: 63
                  x-kubernetes-validations:
                    - message: give the Service's name alone, in letters, digits and '-'
                      rule: self.matches('^(?i)[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                clusterDomain:
                  description: The cluster's DNS domain. Defaults to the operator's --cluster-domain.
                  type: string
                  maxLength: 253
                  x-kubernetes-validations:
                    - message: must be a DNS domain, such as cluster.local
                      rule: self.matches(r'^\w([-\w]{0,61}\w)?(\.\w([-\w]{0,61}\w)?)*\.?$')
                dnsNames:
                  description: More DNS names. The first label may be a wildcard.
                  type: array
                  maxItems: 256
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    maxLength: 254
                    x-kubernetes-validations:
                      - message: must be a DNS name, such as hook.example.com or *.example.com, with no scheme, port or path
                        rule: >-
                          self.matches(r'^(\*\.)?\w([-\w]{0,61}\w)?(\.\w([-\w]{0,61}\w)?)*\.?$') &&
                          (size(self) <= 253 || self.endsWith('.'))
                      - message: this is an IP address; put it in ips
                        rule: "!self.matches(r'^((25[0-5]|(2[0-4]|1\\d|[1-9])?\\d)\\.){3}(25[0-5]|(2[0-4]|1\\d|[1-9])?\\d)\\.?$')"
                ips:
                  description: IP addresses.
                  type: array
                  maxItems: 256
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    maxLength: 45
                    anyOf: [{format: ipv4}, {format: ipv6}]
                    x-kubernetes-validations:
                      # The ipv4 format accepts leading zeros, which certkeeper refuses.
                      - message: must be an IP address, such as 10.0.0.1 or fd00::1, with no port or prefix length
                        rule: self.matches(r'^(?i)([0-9a-f]{0,4}:)*([0-9a-f]{0,4}|((0|[1-9]\d*)\.){3}(0|[1-9]\d*))$')
                usages:
                  description: What the leaf is for. Defaults to server. For mutual TLS between peers, give both server and client.
                  type: array
                  maxItems: 2
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    enum: [server, client]
                commonName:
                  description: The subject's common name, which many servers use as a client's user name. Defaults to the first DNS name.
                  type: string
                  minLength: 1
                  maxLength: 64
                organizations:
                  description: The subject's organizations, which many servers use as a client's groups.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    minLength: 1
                    maxLength: 64
                uris:
                  description: URI names, such as a SPIFFE ID.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    maxLength: 2048
                    pattern: '^[A-Za-z][-+.A-Za-z0-9]*:[!-~]+$'
                caSecret:
                  description: The Secret of the CA. Defaults to <name>-ca. If the Secret already holds a CA that this certificate does not own, certkeeper signs with that CA and does not renew it.
                  type: string
                  maxLength: 253
                  x-kubernetes-validations: &secretName
                    - message: must be a Secret's name, in lower-case letters, digits, '-' and '.'
                      rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                caNamespace:
                  description: >-
                    The namespace of caSecret, if it is not this one. The CA's owner must share the CA with this
                    namespace. The certificate then gets only the Service's two names that contain .svc.
                  type: string
                  maxLength: 63
                  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                tlsSecret:
                  description: The Secret that the server mounts. Defaults to <name>-tls.
                  type: string
                  maxLength: 253
                  x-kubernetes-validations: *secretName
                caValidity:
                  description: How long a CA lasts. Defaults to 365d.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations: &validity
                    - &duration
                      message: must be a duration, a number and a unit (d, h, m, s, ms), such as 90d or 1h30m
                      rule: self.matches(r'^\+?(0|((\d+\.?\d*|\.\d+)(d|h|m|s|ms|us|µs|μs|ns))+)$')
                    - message: must be between 2s and 1,000 years
                      rule: >-
                        [[duration(self.replace('d', 'h')),
                        duration(self.replace('d', 'ns'))].map(d, d.getSeconds() * 1000 + d.getMilliseconds() % 1000)].all(ms,
                        24 * ms[0] - 23 * ms[1] >= 2000 && 24 * ms[0] - 23 * ms[1] <= 31557600000000)
                tlsValidity:
                  description: How long a leaf lasts. Defaults to 150d.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations: *validity
                renewBefore:
                  description: How long before its expiry a leaf is renewed. Defaults to a third of tlsValidity.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations: &window
                    - *duration
                    - message: must be more than 0
                      rule: duration(self.replace('d', 'h')) >= duration('1ms')
                caRenewBefore:
                  description: How long before its expiry a CA is renewed. Defaults to a third of caValidity.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations: *window
                propagationDelay:
                  description: >-
                    How long every target must trust a new CA before that CA signs a leaf. Defaults to 2m, or a quarter
                    of the shorter of renewBefore and caRenewBefore if that is less.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations: [*duration]
                retireAfter:
                  description: How long the old CA stays in the CA bundle after the new CA starts to sign. By default it stays until its last leaf has expired.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations:
                    - *duration
                    - message: must be at most 1,000 years
                      rule: >-
                        [[duration(self.replace('d', 'h')),
                        duration(self.replace('d', 'ns'))].map(d, d.getSeconds() * 1000 + d.getMilliseconds() % 1000)].all(ms,
                        24 * ms[0] - 23 * ms[1] <= 31557600000000)
                keyAlgorithm:
                  description: The key algorithm. If it is set, certkeeper replaces existing keys of another algorithm. Otherwise it keeps them, and new keys are ecdsa-p256.
                  type: string
                  enum: [ecdsa-p256, ecdsa-p384, rsa-2048, rsa-3072, rsa-4096, ed25519]
                adopt:
                  description: Take over Secrets that another tool wrote, either both (all) or only the TLS Secret (tls).
                  type: string
                  enum: [all, tls]
                externalCa:
                  description: You supply the CA Secret. certkeeper waits for it, and never creates or changes it.
                  type: boolean
                secretKeys:
                  description: The data keys of the TLS Secret.
                  type: object
                  x-kubernetes-validations:
                    - message: cert, key and ca (default tls.crt, tls.key and ca.crt) need three different keys
                      rule: >-
                        (has(self.cert) ? self.cert : 'tls.crt') != (has(self.key) ? self.key : 'tls.key') &&
                        (has(self.cert) ? self.cert : 'tls.crt') != (has(self.ca) ? self.ca : 'ca.crt') &&
                        (has(self.key) ? self.key : 'tls.key') != (has(self.ca) ? self.ca : 'ca.crt')
                  properties:
                    cert:
                      description: Holds the leaf. Defaults to tls.crt.
                      type: string
                      maxLength: 253
                      x-kubernetes-validations: &dataKey
                        - message: must be a Secret's data key, in letters, digits, '-', '_' and '.'
                          rule: self.matches(r'^[-.\w]+$') && self != '.' && !self.startsWith('..')
                    key:
                      description: Holds the leaf's private key. Defaults to tls.key.
                      type: string
                      maxLength: 253
                      x-kubernetes-validations: *dataKey
                    ca:
                      description: Holds the trust bundle. Defaults to ca.crt.
                      type: string
                      maxLength: 253
                      x-kubernetes-validations: *dataKey
                secretLabels:
                  description: Labels for the Secrets that certkeeper writes, such as an admission policy may require.
                  type: object
                  maxProperties: 64
                  additionalProperties:
                    type: string
                    maxLength: 63
                    pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                  x-kubernetes-validations: &metadataKeys
                    - message: keys under certkeeper.dev/ are reserved for certkeeper
                      rule: self.all(key, !key.startsWith('certkeeper.dev/'))
                    - message: each key must be a name of at most 63 characters with an optional DNS prefix, such as example.com/team
                      rule: >-
                        self.all(key, key.indexOf('/') <= 253 && key.matches(
                        r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-.\w]{0,61}[A-Za-z0-9])?$'))
                secretAnnotations:
                  description: Annotations for the Secrets that certkeeper writes.
                  type: object
                  maxProperties: 64
                  additionalProperties: {type: string}
                  x-kubernetes-validations: *metadataKeys
                combinedPem:
                  description: Also store the key and the chain in one file, tls-combined.pem.
                  type: boolean
                pkcs12PasswordSecret:
                  description: >-
                    Also store keystore.p12 and truststore.p12, with the password from this Secret of the same
                    namespace. Write NAME/KEY, or NAME alone if the key is called password.
                  type: string
                  maxLength: 507
                  x-kubernetes-validations:
                    - message: must be a Secret's NAME or NAME/KEY
                      rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(/[-.\w]+)?$')
                pkcs12Profile:
                  description: How keystore.p12 and truststore.p12 are encrypted, with AES (modern, the default) or with 3DES for old Java and Windows (legacy).
                  type: string
                  enum: [modern, legacy]
                caPermittedNames:
                  description: >-
                    The only names for which this certificate's CA may sign (X.509 name constraints). Each is a domain
                    with its subdomains, a CIDR, uri:DOMAIN or email:DOMAIN. A kind of name that is not listed is not
                    limited. A change rotates the CA.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: atomic
                  items: &constraint
                    type: string
                    maxLength: 260
                    pattern: '^((uri:|email:)?\.?[-\w]+(\.[-\w]+)*\.?|[.:0-9A-Fa-f]+/\d{1,3})$'
                caExcludedNames:
                  description: Names that the CA may never sign, in the form of caPermittedNames.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: atomic
                  items: *constraint
                probe:
                  description: Connect to the Service's ready endpoints over TLS, and report those that serve an old leaf.
                  type: boolean
                refreshMounts:
                  description: Annotate the Pods that mount the TLS Secret when it changes, so that they get it at once.
                  type: boolean
                shareCa:
                  description: >-
                    Lets certificates of other namespaces sign with this certificate's CA. Each namespace may request
                    the names of its own Services, its own SPIFFE IDs, and whatever the allowed lists permit. In their
                    patterns, * stands for any text without a slash, and {namespace} for the namespace that asks.
                  type: object
                  x-kubernetes-validations:
                    - message: name the namespaces that may use the CA; give namespaces or namespaceSelector
                      rule: has(self.namespaces) || has(self.namespaceSelector)
                  properties:
                    namespaces:
                      description: Names of namespaces, or patterns such as team-*.
                      type: array
                      maxItems: 1000
                      x-kubernetes-list-type: atomic
                      items: &pattern {type: string, minLength: 1, maxLength: 512}
                    namespaceSelector:
                      description: More namespaces, by their labels; {} selects all. The operator needs --read-namespace-labels.
                      type: object
                      x-kubernetes-map-type: atomic
                      properties: &labelSelector
                        matchLabels:
                          description: Labels that a namespace must have.
                          type: object
                          maxProperties: 64
                          additionalProperties: &labelValue
                            type: string
                            maxLength: 63
                            pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                        matchExpressions:
                          description: Requirements that a namespace's labels must all meet.
                          type: array
                          maxItems: 64
                          x-kubernetes-list-type: atomic
                          items:
                            type: object
                            required: [key, operator]
                            x-kubernetes-validations:
                              - message: In and NotIn need values, and Exists and DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            properties:
                              key: {description: The label's key., type: string, minLength: 1, maxLength: 317}
                              operator: {description: How the label's value is compared with values., type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values: {description: The values for the operators In and NotIn., type: array, maxItems: 1000, items: *labelValue}
                    allowedDnsNames:
                      description: More DNS names that those namespaces may request, as patterns such as *.{namespace}.example.com.
                      type: array
                      maxItems: 1000
                      items: *pattern
                    allowedIpRanges:
                      description: IP addresses that those namespaces may request, as ranges such as 10.0.0.0/8.
                      type: array
                      maxItems: 1000
                      items: {type: string, maxLength: 49, format: cidr}
                    allowedCommonNames:
                      description: More common names that those namespaces may request, as patterns such as system:serviceaccount:{namespace}:*.
                      type: array
                      maxItems: 1000
                      items: *pattern
                    allowedOrganizations:
                      description: Organizations that those namespaces may request, as patterns such as tenants:{namespace}.
                      type: array
                      maxItems: 1000
                      items: *pattern
                    allowedUris:
                      description: More URIs that those namespaces may request, as patterns such as spiffe://example.com/ns/{namespace}/sa/*.
                      type: array
                      maxItems: 1000
                      items: *pattern
                publishCa:
                  description: >-
                    Where the operator publishes the CA bundle, in addition to the objects that are annotated for it.
                    The operator's --publish-ca-from must name this namespace.
                  type: object
                  minProperties: 1
                  properties:
                    configMap:
                      description: A ConfigMap in each selected namespace, with the bundle in ca.crt.
                      type: object
                      required: [name, namespaceSelector]
                      x-kubernetes-validations:
                        - message: Kubernetes manages kube-root-ca.crt itself; choose another name
                          fieldPath: .name
                          rule: self.name != 'kube-root-ca.crt'
                      properties:
                        name: &objectName
                          description: The object's name.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                        namespaceSelector:
                          description: The namespaces, by their labels; {} selects all.
                          type: object
                          x-kubernetes-map-type: atomic
                          properties: *labelSelector
                    clusterTrustBundle:
                      description: A ClusterTrustBundle without a signer. The operator needs --cluster-trust-bundles.
                      type: object
                      required: [name]
                      properties:
                        name: *objectName
                deletionPolicy:
                  description: >-
                    What deleting this object does. Retain leaves everything in place. Delete removes the CA from its
                    targets, and deletes the Secrets that the operator created.
                  type: string
                  enum: [Retain, Delete]
                  default: Retain
            status:
              description: What the operator last saw.
              type: object
              properties:
                observedGeneration:
                  description: The generation of the spec that this status describes.
                  type: integer
                  format: int64
                conditions:
                  description: >-
                    Ready is true when a usable leaf is stored and every target trusts it; otherwise its reason and
                    message say what is wrong. Shared reports on shareCa, and Published on publishCa.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ['True', 'False', Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                caSecret: {description: The Secret of the CA., type: string}
                tlsSecret: {description: The Secret of the leaf., type: string}
                notAfter: {description: When the leaf expires., type: string, format: date-time}
                renewalTime: {description: When the leaf is renewed., type: string, format: date-time}
                caNotAfter: {description: When the CA expires., type: string, format: date-time}
                caRenewalTime: {description: When the CA is renewed., type: string, format: date-time}
                targets:
                  description: The objects that get the CA bundle, such as webhook configurations.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {description: KIND/NAME, type: string}
                      inSync: {description: Whether the object's CA bundle is up to date., type: boolean}
