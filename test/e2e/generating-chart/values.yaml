# generate  a new CA and certificate in each revision
# lookup    those of the Secret in the cluster, if it exists
# empty     a Secret without data, for a controller to fill, and no caBundle
# none      neither the Secret nor a caBundle
certificate: generate
# Whether the Secret has the annotation that makes Helm keep it.
keep: false
# The webhook configuration or APIService, without a caBundle.
configuration: {}
