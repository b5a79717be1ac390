# generate  a new CA and certificate in each revision
# lookup    those of the Secret in the cluster, if it exists
# none      neither the Secret nor a caBundle
certificate: generate
# The webhook configuration, without a caBundle.
configuration: {}
