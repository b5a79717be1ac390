# For `certkeeper operator`: a three-member etcd and its client, under one CA. `make demo-etcd` rotates that CA.
#
# A member uses one leaf for its peers and its clients, and is a client of its peers. The members of the demo listen on
# 127.0.0.1. In a cluster, give dnsNames such as etcd-0.etcd.NAMESPACE.svc instead.
#
# etcd loads a new leaf by itself, but reads its CAs only when it starts. So propagationDelay must leave time for a
# rolling restart.

# Apply this one first: it makes the CA, and renews it.
apiVersion: certkeeper.dev/v1alpha1
kind: ServingCertificate
metadata:
  name: etcd-0
spec: {caSecret: etcd-ca, usages: [server, client], commonName: etcd-0, ips: [127.0.0.1], propagationDelay: 7d}
---
apiVersion: certkeeper.dev/v1alpha1
kind: ServingCertificate
metadata:
  name: etcd-1
spec: {caSecret: etcd-ca, usages: [server, client], commonName: etcd-1, ips: [127.0.0.1], propagationDelay: 7d}
---
apiVersion: certkeeper.dev/v1alpha1
kind: ServingCertificate
metadata:
  name: etcd-2
spec: {caSecret: etcd-ca, usages: [server, client], commonName: etcd-2, ips: [127.0.0.1], propagationDelay: 7d}
---
apiVersion: certkeeper.dev/v1alpha1
kind: ServingCertificate
metadata:
  name: etcd-client
spec: {caSecret: etcd-ca, usages: [client], commonName: etcd-client, propagationDelay: 7d}
