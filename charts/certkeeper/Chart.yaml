apiVersion: v2
name: certkeeper
description: Keeps the certificates of webhooks and aggregated APIs valid, and keeps the API server trusting them
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [tls, certificates, webhook]
