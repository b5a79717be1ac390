"""What the end-to-end tests, the benchmarks and the demo share.

    def test_a_lost_ca_costs_no_call(site):
        site.keeper.run(*QUICK)           # under exactly the roles that `certkeeper rbac` prints
        site.webhook.mount_secret()       # served with a lag, as through a kubelet
        with site.webhook.traffic():      # fails the test if any admission call fails
            old = site.leaf()
            site.delete_secret(CA_SECRET)
            site.webhook.wait_serving(site.wait_new_leaf(old))

| Module        | Holds                                                                  |
|---------------|------------------------------------------------------------------------|
| site          | a namespace with a Service and a fail-closed webhook: start here       |
| product       | certkeeper's processes, and the checks made on each of them            |
| webhook       | the server behind the Service, and traffic through the API server      |
| mutual        | Pods that mount their TLS Secrets late, and handshakes between them    |
| shared_ca     | certificates under one CA, kept by an operator or by `run` processes   |
| control_plane | etcd, kube-apiserver and kube-controller-manager                       |
| cluster       | a client's view of a control plane: kubeconfigs, kubectl, audit trail  |
| endpoints     | Pods with real addresses, in a network namespace of their own          |
| accounts      | ServiceAccounts and their roles                                        |
| api           | a small Kubernetes client                                              |
| manifests     | the objects that certkeeper injects into                               |
| certs         | certificates made and verified without certkeeper                      |
| proxy, faults | a proxy before the API server, and what it can do to a request         |
| metrics       | Prometheus' text format                                                |
| process, net  | child processes and addresses that never outlive a run or collide      |
| wait          | waiting for conditions                                                 |
| manual        | a runner for the commands that the manual prints                       |
"""
