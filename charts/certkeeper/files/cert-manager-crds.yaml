# The resources that `certkeeper operator --controllers cert-manager` serves. They are compatible with cert-manager's,
# and are not affiliated with that project. Do not apply them over cert-manager's own, which serve as well.
#
# Unknown fields are stored, not pruned, so that the operator can name them in the Ready condition.
# The chart reads the labels: it replaces only CRDs that are certkeeper's, and not those of a later release.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificates.cert-manager.io
  labels:
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  group: cert-manager.io
  scope: Namespaced
  names:
    kind: Certificate
    listKind: CertificateList
    plural: certificates
    singular: certificate
    shortNames: [cert, certs]
    categories: [cert-manager]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Secret, type: string, jsonPath: .spec.secretName}
        - {name: Issuer, type: string, priority: 1, jsonPath: .spec.issuerRef.name}
        - {name: Status, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
        # A string, because a date column shows a time in the future as <invalid>.
        - {name: Expiration, type: string, priority: 1, jsonPath: .status.notAfter}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            A key and its certificate, kept valid in a Secret. An object receives the CA bundle when it has the
            annotation cert-manager.io/inject-ca-from with the value NAMESPACE/NAME.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The certificate that is wanted.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [secretName, issuerRef]
              x-kubernetes-validations:
                - message: the certificate has no name; give commonName, dnsNames, ipAddresses, uris, emailAddresses, otherNames, or a CN in literalSubject
                  rule: >-
                    (has(self.commonName) && self.commonName != '') ||
                    (has(self.dnsNames) && size(self.dnsNames) > 0) ||
                    (has(self.ipAddresses) && size(self.ipAddresses) > 0) ||
                    (has(self.uris) && size(self.uris) > 0) ||
                    (has(self.emailAddresses) && size(self.emailAddresses) > 0) ||
                    (has(self.otherNames) && size(self.otherNames) > 0) ||
                    (has(self.literalSubject) && self.literalSubject.matches('(?i)(^|[,+;]) *(CN|2[.]5[.]4[.]3) *='))
                - message: literalSubject is the whole subject, so remove commonName and subject
                  fieldPath: .literalSubject
                  rule: >-
                    !has(self.literalSubject) || self.literalSubject == '' ||
                    ((!has(self.commonName) || self.commonName == '') && (!has(self.subject) || !(
                    (has(self.subject.organizations) && size(self.subject.organizations) > 0) ||
                    (has(self.subject.organizationalUnits) && size(self.subject.organizationalUnits) > 0) ||
                    (has(self.subject.countries) && size(self.subject.countries) > 0) ||
                    (has(self.subject.provinces) && size(self.subject.provinces) > 0) ||
                    (has(self.subject.localities) && size(self.subject.localities) > 0) ||
                    (has(self.subject.streetAddresses) && size(self.subject.streetAddresses) > 0) ||
                    (has(self.subject.postalCodes) && size(self.subject.postalCodes) > 0) ||
                    (has(self.subject.serialNumber) && self.subject.serialNumber != ''))))
                # A duration in days is refused by its own field's rule, whose message is the helpful one.
                - message: must be shorter than duration (default 2160h)
                  fieldPath: .renewBefore
                  rule: >-
                    !has(self.renewBefore) || self.renewBefore.contains('d') || (has(self.duration) && self.duration.contains('d')) ||
                    duration(self.renewBefore) < duration(has(self.duration) ? self.duration : '2160h')
                - message: give renewBefore or renewBeforePercentage, not both
                  fieldPath: .renewBeforePercentage
                  rule: '!has(self.renewBefore) || !has(self.renewBeforePercentage)'
                - message: must be from 1 to 99, and leave at least 5m from issuance to renewal
                  fieldPath: .renewBeforePercentage
                  rule: >-
                    !has(self.renewBeforePercentage) || !has(self.duration) || self.duration.contains('d') ||
                    (self.renewBeforePercentage >= 1 && self.renewBeforePercentage <= 99 &&
                    duration(self.duration).getSeconds() * (100 - self.renewBeforePercentage) >= 300 * 100)
                - message: must match privateKey.algorithm (default RSA)
                  fieldPath: .signatureAlgorithm
                  rule: >-
                    !has(self.signatureAlgorithm) ||
                    (!has(self.privateKey) || !has(self.privateKey.algorithm) || self.privateKey.algorithm == 'RSA' ?
                    self.signatureAlgorithm.endsWith('WithRSA') :
                    self.privateKey.algorithm == 'ECDSA' ? self.signatureAlgorithm.startsWith('ECDSA') : self.signatureAlgorithm == 'PureEd25519')
                - message: only a CA can constrain names; set isCA
                  fieldPath: .nameConstraints
                  rule: '!has(self.nameConstraints) || (has(self.isCA) && self.isCA)'
              properties:
                secretName:
                  description: The Secret, in this namespace, that gets tls.crt, tls.key and ca.crt. It outlives the Certificate.
                  type: string
                  maxLength: 253
                  x-kubernetes-validations:
                    - message: must be a Secret's name, of lower-case letters, digits, '-' and '.'
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                issuerRef:
                  description: The issuer that signs. certkeeper serves issuers of the types selfSigned and ca, and leaves other issuers' Certificates alone.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [name]
                  x-kubernetes-validations:
                    - message: must be Issuer or ClusterIssuer; for an external issuer, give its group too
                      fieldPath: .kind
                      rule: >-
                        !has(self.kind) || self.kind in ['', 'Issuer', 'ClusterIssuer'] ||
                        (has(self.group) && !(self.group in ['', 'cert-manager.io']))
                  properties:
                    name: {type: string, minLength: 1, description: The issuer's name.}
                    kind: {type: string, description: 'Issuer (the default), which is in this namespace, or ClusterIssuer.'}
                    group: {type: string, description: The issuer's API group. Default cert-manager.io.}
                commonName:
                  description: The subject's CN. Clients do not match host names against it, so list those in dnsNames.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations:
                    - message: must be at most 64 bytes long
                      rule: size(bytes(self)) <= 64
                subject:
                  description: The subject's attributes other than the CN.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    organizations: {type: array, items: {type: string}, description: The O attributes.}
                    organizationalUnits: {type: array, items: {type: string}, description: The OU attributes.}
                    countries: {type: array, items: {type: string}, description: The C attributes.}
                    provinces: {type: array, items: {type: string}, description: The ST attributes.}
                    localities: {type: array, items: {type: string}, description: The L attributes.}
                    streetAddresses: {type: array, items: {type: string}, description: The STREET attributes.}
                    postalCodes: {type: array, items: {type: string}, description: The postalCode attributes.}
                    serialNumber: {type: string, description: 'The serialNumber attribute, which is not the serial number of the certificate.'}
                literalSubject:
                  description: The whole subject as an LDAP name, such as "CN=web,OU=shop,O=example", for when the order matters.
                  type: string
                dnsNames:
                  description: DNS names.
                  type: array
                  items: {type: string}
                ipAddresses:
                  description: IPv4 and IPv6 addresses.
                  type: array
                  items:
                    type: string
                    anyOf: [{format: ipv4}, {format: ipv6}]
                uris:
                  description: URI names, such as SPIFFE IDs.
                  type: array
                  items: {type: string}
                emailAddresses:
                  description: Email addresses, without a display name.
                  type: array
                  items: {type: string, pattern: '^[^\s<>@]+@[^\s<>@]+$'}
                otherNames:
                  description: Names of the type otherName, such as a Windows user principal name.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [oid, utf8Value]
                    properties:
                      oid: {type: string, pattern: '^[0-9]+([.][0-9]+)+$', description: The name's type as a dotted OID.}
                      utf8Value: {type: string, minLength: 1, description: The name.}
                duration:
                  description: How long the certificate is valid. Default 2160h, which is 90 days.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations:
                    - message: must be a Go duration of at least 1h, such as 2160h; there is no unit for days
                      rule: self.matches('^[+]?([0-9]*[.]?[0-9]*(h|m|s|ms|us|µs|ns))+$') && duration(self) >= duration('1h')
                renewBefore:
                  description: How long before its expiry the certificate is renewed. By default a third of its lifetime.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations:
                    - message: must be a Go duration of at least 5m, such as 360h; there is no unit for days
                      rule: self.matches('^[+]?([0-9]*[.]?[0-9]*(h|m|s|ms|us|µs|ns))+$') && duration(self) >= duration('5m')
                renewBeforePercentage:
                  description: Like renewBefore, as a percentage of the lifetime.
                  type: integer
                  format: int32
                renewal:
                  description: Whether and when renewal may happen.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - message: windows cannot be combined with the policy Disabled
                      fieldPath: .windows
                      rule: "!has(self.policy) || self.policy != 'Disabled' || !has(self.windows) || size(self.windows) == 0"
                  properties:
                    policy: {type: string, enum: [RenewBefore, Disabled], description: Disabled turns renewal off. Default RenewBefore.}
                    windows:
                      description: The times at which a renewal may start.
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required: [cron, windowDuration]
                        properties:
                          cron: {type: string, minLength: 1, description: 'When the window opens, as a cron schedule.'}
                          windowDuration: {type: string, pattern: '^([0-9]*[.]?[0-9]+(h|m|s|ms))+$', description: How long it stays open.}
                          timezone: {type: string, description: The schedule's IANA time zone. Default UTC.}
                isCA:
                  description: Makes a CA, for an Issuer of the type ca to sign with. It adds the usage "cert sign".
                  type: boolean
                usages:
                  description: Key usages and extended key usages. A list replaces the default, which is "digital signature" and "key encipherment".
                  type: array
                  items:
                    type: string
                    enum: [signing, digital signature, content commitment, key encipherment, key agreement, data encipherment,
                      cert sign, crl sign, encipher only, decipher only, any, server auth, client auth, code signing,
                      email protection, s/mime, ipsec end system, ipsec tunnel, ipsec user, timestamping, ocsp signing,
                      microsoft sgc, netscape sgc]
                privateKey:
                  description: The private key's algorithm, size, encoding and rotation policy.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - message: an RSA key has 2048 to 8192 bits
                      fieldPath: .size
                      rule: >-
                        !has(self.size) || self.size == 0 || (has(self.algorithm) && self.algorithm != 'RSA') ||
                        (self.size >= 2048 && self.size <= 8192)
                    - message: an ECDSA key has 256, 384 or 521 bits
                      fieldPath: .size
                      rule: "!has(self.size) || !has(self.algorithm) || self.algorithm != 'ECDSA' || self.size in [0, 256, 384, 521]"
                  properties:
                    algorithm: {type: string, enum: [RSA, ECDSA, Ed25519], description: Default RSA.}
                    size: {type: integer, description: In bits. Default 2048 for RSA and 256 for ECDSA. Ed25519 has one size.}
                    encoding: {type: string, enum: [PKCS1, PKCS8], description: The form of tls.key. Default PKCS1; Ed25519 is always PKCS8.}
                    rotationPolicy: {type: string, enum: [Always, Never], description: Whether each renewal makes a new key. Default Always.}
                signatureAlgorithm:
                  description: How a certificate request would be signed. The certificate's own signature follows from the signer's key.
                  type: string
                  enum: [SHA256WithRSA, SHA384WithRSA, SHA512WithRSA, ECDSAWithSHA256, ECDSAWithSHA384, ECDSAWithSHA512, PureEd25519]
                encodeUsagesInRequest:
                  description: Whether a certificate request would carry the usages. The certificate has them either way.
                  type: boolean
                revisionHistoryLimit:
                  description: How many CertificateRequests to keep at most. certkeeper makes none.
                  type: integer
                  format: int32
                  minimum: 1
                secretTemplate:
                  description: Metadata to put on the Secret. A change needs no new certificate.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    labels:
                      description: Labels.
                      type: object
                      maxProperties: 256
                      additionalProperties: {type: string, maxLength: 63, pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'}
                      x-kubernetes-validations:
                        - &qualifiedNames
                          message: each key must be a name of at most 63 letters, digits, '-', '_' and '.', with an optional DNS prefix and '/'
                          rule: self.all(key, key.matches('^([a-zA-Z0-9]([-a-zA-Z0-9.]{0,251}[a-zA-Z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    annotations:
                      description: Annotations.
                      type: object
                      maxProperties: 256
                      additionalProperties: {type: string}
                      x-kubernetes-validations:
                        - *qualifiedNames
                        - message: of the annotations under cert-manager.io/, only allow-direct-injection may be set; the others describe the certificate
                          rule: self.all(key, !key.startsWith('cert-manager.io/') || key == 'cert-manager.io/allow-direct-injection')
                keystores:
                  description: Keystores and truststores to add to the Secret.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    pkcs12:
                      description: keystore.p12 and truststore.p12.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required: [create]
                      x-kubernetes-validations: &onePassword
                        - message: give either password or passwordSecretRef
                          rule: has(self.password) != (has(self.passwordSecretRef) && self.passwordSecretRef.name != '')
                      properties:
                        create: &create {type: boolean, description: Whether to write the two files.}
                        password: &password {type: string, minLength: 1, description: 'The password, which all who can read this object can see.'}
                        passwordSecretRef: &passwordSecretRef
                          description: Where the password is.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required: [name]
                          properties:
                            name: {type: string, description: A Secret in this namespace.}
                            key: {type: string, description: The key in its data.}
                        profile:
                          description: The keystore's encryption. The default, LegacyRC2, suits the oldest readers.
                          type: string
                          enum: [LegacyRC2, LegacyDES, Modern2023, Modern2026]
                    jks:
                      description: keystore.jks and truststore.jks.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required: [create]
                      x-kubernetes-validations: *onePassword
                      properties:
                        create: *create
                        password: *password
                        passwordSecretRef: *passwordSecretRef
                        alias: {type: string, description: The key's alias. Default "certificate".}
                additionalOutputFormats:
                  description: Other forms of the key to add to the Secret.
                  type: array
                  maxItems: 2
                  x-kubernetes-validations:
                    - message: each type may be given once
                      rule: size(self) < 2 || self[0].type != self[1].type
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [type]
                    properties:
                      type: {type: string, enum: [DER, CombinedPEM], description: 'DER adds key.der. CombinedPEM adds tls-combined.pem: the key, then the chain.'}
                nameConstraints:
                  description: The names that this CA may sign.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - message: give permitted or excluded
                      rule: has(self.permitted) || has(self.excluded)
                  properties:
                    critical: {type: boolean, description: Makes a client that does not know the extension refuse the CA.}
                    permitted:
                      description: Every name must be within one of these.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties: &subtrees
                        dnsDomains: {type: array, items: {type: string}, description: DNS domains.}
                        ipRanges: {type: array, items: {type: string, format: cidr}, description: Address ranges in CIDR form.}
                        emailAddresses: {type: array, items: {type: string}, description: Mailboxes or mail domains.}
                        uriDomains: {type: array, items: {type: string}, description: The domains of URIs.}
                    excluded:
                      description: No name may be within any of these.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties: *subtrees
            status:
              description: What the Secret holds now.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                conditions:
                  description: Ready, and Issuing while a new certificate is under way. Setting Issuing to True requests a renewal.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
                notBefore: {type: string, format: date-time, description: When the certificate became valid.}
                notAfter: {type: string, format: date-time, description: When it expires.}
                renewalTime: {type: string, format: date-time, description: When it will be renewed.}
                revision: {type: integer, description: 'How many certificates have been issued, counted from 1.'}
                lastFailureTime: {type: string, format: date-time, description: When issuance last failed.}
                failedIssuanceAttempts: {type: integer, description: How often in a row it has failed.}
                nextPrivateKeySecretName: {type: string, description: Set by cert-manager alone.}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: issuers.cert-manager.io
  labels:
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  group: cert-manager.io
  scope: Namespaced
  names:
    kind: Issuer
    listKind: IssuerList
    plural: issuers
    singular: issuer
    shortNames: [iss]
    categories: [cert-manager]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Status, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Signs the Certificates of its own namespace.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The issuer's type and its settings.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              x-kubernetes-validations:
                - message: 'give exactly one type, such as `selfSigned: {}` or `ca: {secretName: NAME}`'
                  rule: '[has(self.selfSigned), has(self.ca), has(self.acme), has(self.vault), has(self.venafi)].exists_one(given, given)'
              properties:
                selfSigned:
                  description: Each certificate is signed with its own key.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    crlDistributionPoints: &crls {type: array, items: {type: string}, description: URLs of revocation lists to name in each certificate.}
                ca:
                  description: Certificates are signed by the CA in a Secret.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [secretName]
                  properties:
                    secretName:
                      description: The Secret with the CA's tls.crt and tls.key. A ClusterIssuer's is in the operator's --cluster-resource-namespace.
                      type: string
                      minLength: 1
                    crlDistributionPoints: *crls
                    ocspServers: {type: array, items: {type: string, minLength: 1}, description: URLs of OCSP responders to name in each certificate.}
                    issuingCertificateURLs: {type: array, items: {type: string, minLength: 1}, description: URLs of the CA's certificate to name in each certificate.}
                acme: &notServed
                  description: The API server stores these settings, but certkeeper issues no certificates with this type of issuer.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                vault: *notServed
                venafi: *notServed
            status:
              description: Whether the issuer can sign.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                conditions:
                  description: The Ready condition.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterissuers.cert-manager.io
  labels:
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  group: cert-manager.io
  scope: Cluster
  names:
    kind: ClusterIssuer
    listKind: ClusterIssuerList
    plural: clusterissuers
    singular: clusterissuer
    shortNames: [ciss]
    categories: [cert-manager]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Status, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Signs the Certificates of every namespace, whatever names they ask for.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The issuer's type and its settings.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              x-kubernetes-validations:
                - message: 'give exactly one type, such as `selfSigned: {}` or `ca: {secretName: NAME}`'
                  rule: '[has(self.selfSigned), has(self.ca), has(self.acme), has(self.vault), has(self.venafi)].exists_one(given, given)'
              properties:
                selfSigned:
                  description: Each certificate is signed with its own key.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    crlDistributionPoints: &crls {type: array, items: {type: string}, description: URLs of revocation lists to name in each certificate.}
                ca:
                  description: Certificates are signed by the CA in a Secret.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [secretName]
                  properties:
                    secretName:
                      description: The Secret with the CA's tls.crt and tls.key. A ClusterIssuer's is in the operator's --cluster-resource-namespace.
                      type: string
                      minLength: 1
                    crlDistributionPoints: *crls
                    ocspServers: {type: array, items: {type: string, minLength: 1}, description: URLs of OCSP responders to name in each certificate.}
                    issuingCertificateURLs: {type: array, items: {type: string, minLength: 1}, description: URLs of the CA's certificate to name in each certificate.}
                acme: &notServed
                  description: The API server stores these settings, but certkeeper issues no certificates with this type of issuer.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                vault: *notServed
                venafi: *notServed
            status:
              description: Whether the issuer can sign.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                conditions:
                  description: The Ready condition.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
