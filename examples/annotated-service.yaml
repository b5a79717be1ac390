# For `certkeeper operator`: the annotation gives the Service a ServingCertificate of its own name.
# Use it in place of the ServingCertificate in serving-certificate.yaml, not beside it.
apiVersion: v1
kind: Service
metadata:
  name: hook
  namespace: default
  annotations:
    certkeeper.dev/tls-secret: hook-tls
spec:
  selector:
    app: hook
  ports:
    - port: 443
      targetPort: 9443
