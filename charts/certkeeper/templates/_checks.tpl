{{/* These templates refuse the values that certkeeper would refuse as flags, so that no Pod crash-loops on them. */}}

{{- define "certkeeper.milliseconds" -}}
{{- $units := dict "d" 86400000 "h" 3600000 "m" 60000 "s" 1000 "ms" 1 "us" 0.001 "ns" 0.000001 -}}
{{- $total := 0.0 -}}
{{- range regexFindAll "[0-9.]+[a-z]+" . -1 -}}
  {{- $total = addf $total (mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[a-z]+" .))) -}}
{{- end -}}
{{- minf $total 1e15 | addf 0.5 | int64 -}}
{{- end }}

{{- define "certkeeper.check.durations" -}}
{{- $values := .Values -}}
{{- $ms := dict -}}
{{- if gt (include "certkeeper.milliseconds" $values.certManager.propagationDelay | int64) 31557600000000 -}}
  {{- fail "certManager.propagationDelay must be at most 1,000 years" -}}
{{- end -}}
{{- range $name, $default := dict
  "certificate.caValidity" "365d" "certificate.tlsValidity" "150d" "certificate.renewBefore" "" "certificate.caRenewBefore" ""
  "certificate.propagationDelay" "0" "certificate.retireAfter" "0" "register.webhookTimeout" "10s"
  "leaderElection.leaseDuration" "15s" "leaderElection.renewDeadline" "10s" "leaderElection.retryPeriod" "2s"
  "probe.interval" "60s" "job.timeout" "2m" "resync" "12h"
-}}
  {{- $given := $values -}}
  {{- range splitList "." $name }}{{ $given = index $given . }}{{ end -}}
  {{- with $given | default $default -}}
    {{- $length := include "certkeeper.milliseconds" . | int64 -}}
    {{- if gt $length 31557600000000 }}{{ include "certkeeper.fail" (list $ (printf "%s must be at most 1,000 years" $name)) }}{{ end -}}
    {{- if and (eq $length 0) (ne $default "0") }}{{ include "certkeeper.fail" (list $ (printf "%s must be longer than 0" $name)) }}{{ end -}}
    {{- $_ := set $ms (splitList "." $name | last) $length -}}
  {{- end -}}
{{- end -}}
{{- $renewBefore := $ms.renewBefore | default (div $ms.tlsValidity 3) -}}
{{- $caRenewBefore := $ms.caRenewBefore | default (div $ms.caValidity 3) -}}
{{- range list
  (list (ge (min $ms.tlsValidity $ms.caValidity) 2000) "certificate.tlsValidity and certificate.caValidity must be at least 2s")
  (list (le $ms.tlsValidity $ms.caValidity) "a certificate cannot outlive its CA, so certificate.tlsValidity (default 150d) must be at most certificate.caValidity (default 365d)")
  (list (lt $renewBefore $ms.tlsValidity) "certificate.renewBefore must be shorter than tlsValidity (default 150d)")
  (list (lt $caRenewBefore $ms.caValidity) "certificate.caRenewBefore must be shorter than caValidity (default 365d)")
  (list (lt $ms.propagationDelay (min $renewBefore $caRenewBefore)) "certificate.propagationDelay must be shorter than renewBefore and caRenewBefore (by default a third of tlsValidity and of caValidity)")
  (list (and (le $ms.webhookTimeout 30000) (eq (mod $ms.webhookTimeout 1000) 0)) "register.webhookTimeout must be whole seconds from 1s to 30s")
  (list (gt (mul $ms.renewDeadline 5) (mul $ms.retryPeriod 6)) "leaderElection.renewDeadline (default 10s) must be longer than 1.2 times retryPeriod (default 2s)")
  (list (gt $ms.leaseDuration $ms.renewDeadline) "leaderElection.leaseDuration (default 15s) must be longer than renewDeadline (default 10s)")
  (list (le $ms.leaseDuration 2147483647000) "leaderElection.leaseDuration must be at most 2147483647s, the most that a Lease can hold")
-}}
  {{- if not (first .) }}{{ include "certkeeper.fail" (list $ (last .)) }}{{ end -}}
{{- end -}}
{{- end }}

{{/* Names are checked here and not in the schema, because they may hold templates. */}}
{{- define "certkeeper.check.formats" -}}
{{- $values := .Values -}}
{{- $certificate := $values.certificate -}}
{{- $label := `[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?` -}}
{{- $name := `[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*` -}}
{{- $domain := `\w([-\w]{0,61}\w)?(\.\w([-\w]{0,61}\w)?)*\.?` -}}
{{- $ipv4 := `((25[0-5]|(2[0-4]|1\d|[1-9])?\d)\.){3}(25[0-5]|(2[0-4]|1\d|[1-9])?\d)` -}}
{{- $ipv6 := `(H:){7}H|(H:){6}V4|(H(:H){0,6})?::((H:){0,6}(H|V4))?` | replace "H" "[[:xdigit:]]{1,4}" | replace "V4" $ipv4 -}}
{{- $constraint := printf `(uri:|email:)?\.?%s|%s/(3[0-2]|[12]?\d)|(%s)/(12[0-8]|(1[01]|[1-9])?\d)` $domain $ipv4 $ipv6 -}}
{{- $port := `0*([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])` -}}
{{- $target := printf `(?i:((validating|mutating)webhookconfiguration|customresourcedefinition|crd|apiservice)s?(\.[.\w]*)?)/%[2]s|(?i:(configmap|cm)s?(\.v1)?)/(%[1]s/)?%[2]s` $label $name -}}
{{- $workload := printf `(?i:((deployment|statefulset|daemonset)s?|deploy|sts|ds)((\.v1)?\.apps)?)/%s` $name -}}
{{- $term := `\s*(!\s*[-./\w]+|[-./\w]+(\s*(==?|!=|<|>)\s*[-.\w]*|\s+(in|notin)\s*\([-.,\w ]*\))?)\s*` -}}
{{- $arn := `\s*arn:[^:,\s]+:[^:,\s]+:[^:,\s]*:[^:,\s]*:[^,\s]*[^:,\s]\s*` -}}
{{- $word := `[A-Za-z0-9]([-.\w]{0,61}[A-Za-z0-9])?` -}}
{{- $labels := $certificate.secretLabels | default dict -}}
{{- $metadataKeys := keys $labels ($certificate.secretAnnotations | default dict) | sortAlpha -}}
{{- /* Each row has a value's name, its items, their pattern, their greatest length and what they should be. */ -}}
{{- range $row := list
  (list "certificate.service" (list $certificate.service) (printf "(?i:%s)" $label) 63 "a Service's name")
  (list "certificate.clusterDomain" (list $certificate.clusterDomain) $domain 254 "a DNS domain")
  (list "operator.clusterDomain" (list $values.operator.clusterDomain) $domain 254 "a DNS domain")
  (list "certificate.dnsNames" $certificate.dnsNames (print `(\*\.)?` $domain) 254 "a DNS name without a scheme, port or path")
  (list "certificate.ips" $certificate.ips (printf `%s|%[2]s|\[(%[2]s)\]` $ipv4 $ipv6) 47 "an IP address")
  (list "certificate.commonName or organizations" (append ($certificate.organizations | default list) $certificate.commonName) `\P{Cc}{1,64}` 256 "text of at most 64 characters")
  (list "certificate.uris" $certificate.uris `[A-Za-z][-+.A-Za-z0-9]*:[!-~]+` 2048 "a URI")
  (list "certificate.caPermittedNames or caExcludedNames" (concat ($certificate.caPermittedNames | default list) ($certificate.caExcludedNames | default list)) $constraint 260 "a domain, a CIDR, uri:DOMAIN or email:DOMAIN")
  (list "certificate.pkcs12PasswordSecret" (list $certificate.pkcs12PasswordSecret) (print $name `(/\.?[-\w][-.\w]*)?`) 507 "a Secret's NAME or NAME/KEY")
  (list "certificate.inject" $certificate.inject $target 400 "KIND/NAME of a validatingwebhookconfiguration, mutatingwebhookconfiguration, crd, apiservice or configmap")
  (list "certificate.caSecret" (list $certificate.caSecret) $name 253 "a Secret's name")
  (list "certificate.tlsSecret" (list $certificate.tlsSecret) $name 253 "a Secret's name")
  (list "certificate.secretKeys" (values ($certificate.secretKeys | default dict)) `\.?[-\w][-.\w]*` 253 "a Secret's data key")
  (list "certificate.secretLabels" (values $labels) $word 63 "a label's value")
  (list "certificate.secretLabels or secretAnnotations" $metadataKeys (printf "(%s/)?%s" $name $word) 317 "a key, such as example.com/team")
  (list "restart" $values.restart $workload 300 "KIND/NAME of a deployment, statefulset or daemonset")
  (list "files.mode" (list $values.files.mode) `0?[46][046][04]` 4 "a safe file mode for a private key, such as 0600, 0640 or 0644")
  (list "files.reloadSignal" (list $values.files.reloadSignal) `(?i:(sig)?(hup|int|quit|usr1|usr2|term|winch))|[1-9]|[1-5]\d|6[0-4]` 8 "a signal, such as HUP")
  (list "files.reloadUrl" (list $values.files.reloadUrl) (printf `https?://([^/\s]*@)?(%s|\[(%s)\])(:%s)?([/?#]\S*)?` $domain $ipv6 $port) 8192 "a URL")
  (list "register.serverAddress" (list $values.register.serverAddress) (printf `(%s|\[(%s)\]):%s` $domain $ipv6 $port) 260 "HOST:PORT")
  (list "operator.namespaces" $values.operator.namespaces $label 63 "a namespace")
  (list "operator.publishCaFrom" $values.operator.publishCaFrom $label 63 "a namespace")
  (list "operator.selector" (list $values.operator.selector) (printf "%[1]s(,%[1]s)*" $term) 8192 "a label selector")
  (list "operator.loadBalancerArn" (list $values.operator.loadBalancerArn) (printf "%[1]s(,%[1]s)*" $arn) 8192 "an ARN")
  (list "operator.settingsConfigMap" (list $values.operator.settingsConfigMap) $name 253 "a ConfigMap's name")
  (list "certManager.clusterResourceNamespace" (list $values.certManager.clusterResourceNamespace) $label 63 "a namespace")
  (list "leaderElection.leaseName" (list $values.leaderElection.leaseName) $name 253 "a Lease's name")
  (list "leaderElection.leaseNamespace" (list $values.leaderElection.leaseNamespace) $label 63 "a namespace")
-}}
  {{- range index $row 1 | default list | compact -}}
    {{- $item := tpl . $ | trim -}}
    {{- if and $item (or (not (regexMatch (printf "^(%s)$" (index $row 2)) $item)) (gt (len $item) (index $row 3))) -}}
      {{- include "certkeeper.fail" (list $ (printf "%s: %q is not %s" (first $row) $item (last $row))) -}}
    {{- end -}}
    {{- if and (eq (first $row) "certificate.dnsNames") (regexMatch (printf `^%s\.?$` $ipv4) $item) -}}
      {{- include "certkeeper.fail" (list $ (printf "certificate.dnsNames: %q is an IP address: put it in certificate.ips" $item)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- range $metadataKeys -}}
  {{- if hasPrefix "certkeeper.dev/" . -}}
    {{- include "certkeeper.fail" (list $ (printf "certificate.secretLabels or secretAnnotations: %q is reserved for certkeeper: use another key" .)) -}}
  {{- end -}}
{{- end -}}
{{- $bytes := 0 -}}
{{- range $key, $value := $certificate.secretAnnotations }}{{ $bytes = add $bytes (len $key) 1 (len $value) }}{{ end -}}
{{- if gt $bytes 32768 }}{{ include "certkeeper.fail" (list $ "certificate.secretAnnotations is larger than 32 KiB: shorten it") }}{{ end -}}
{{- if gt (add (len ($certificate.dnsNames | default list)) (len ($certificate.ips | default list))) 256 -}}
  {{- include "certkeeper.fail" (list $ "certificate.dnsNames and certificate.ips take at most 256 items together: use a wildcard") -}}
{{- end -}}
{{- if ne (merge dict ($certificate.secretKeys | default dict) (dict "cert" "tls.crt" "key" "tls.key" "ca" "ca.crt") | values | uniq | len) 3 -}}
  {{- include "certkeeper.fail" (list $ "certificate.secretKeys: cert, key and ca (default tls.crt, tls.key and ca.crt) need three different keys") -}}
{{- end -}}
{{- if and $certificate.usages (not (has "server" $certificate.usages)) -}}
  {{- $called := or $values.probe.enabled $values.register.manifests -}}
  {{- range $certificate.inject }}{{ $called = or $called (regexMatch `^(?i:validating|mutating|customresource|crd|apiservice)` (tpl . $)) }}{{ end -}}
  {{- if $called }}{{ include "certkeeper.fail" (list $ "a webhook, an APIService or a probe needs a server certificate: add server to certificate.usages") }}{{ end -}}
{{- end -}}
{{- if and $certificate.pkcs12Profile (not $certificate.pkcs12PasswordSecret) -}}
  {{- include "certkeeper.fail" (list $ "certificate.pkcs12Profile needs certificate.pkcs12PasswordSecret") -}}
{{- end -}}
{{- if and $certificate.externalCa (or $certificate.caPermittedNames $certificate.caExcludedNames) -}}
  {{- include "certkeeper.fail" (list $ "with certificate.externalCa, certkeeper makes no CA: leave out caPermittedNames and caExcludedNames") -}}
{{- end -}}
{{- with $values.operator -}}
  {{- $controllers := include "certkeeper.controllers" $ | splitList "," | compact | default (list "certificates") -}}
  {{- if and (or .readNamespaceLabels .publishCaFrom) (not (has "certificates" $controllers)) -}}
    {{- fail "operator.readNamespaceLabels and operator.publishCaFrom need the certificates controller in operator.controllers" -}}
  {{- end -}}
  {{- if and .clusterTrustBundles (not .publishCaFrom) }}{{ fail "operator.clusterTrustBundles needs operator.publishCaFrom" }}{{ end -}}
  {{- $served := tpl (toYaml (.namespaces | default list)) $ | fromYamlArray -}}
  {{- range .publishCaFrom -}}
    {{- if and $served (not (has (tpl . $) $served)) -}}
      {{- fail (printf "operator.publishCaFrom: the operator does not watch the namespace %q: add it to operator.namespaces" .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if ne (empty $values.files.reloadSignal) (empty $values.files.reloadPidFile) -}}
  {{- fail "set both files.reloadSignal and files.reloadPidFile, or neither" -}}
{{- end -}}
{{- end }}

{{/* Gives "true" if the certificate is for the `host`. It takes the chart's scope as `root`. */}}
{{- define "certkeeper.serves" -}}
{{- $root := .root -}}
{{- $names := list -}}
{{- with $root.Values.certificate -}}
  {{- with tpl .service $root -}}
    {{- $short := printf "%s.%s" . $root.Release.Namespace -}}
    {{- $names = list . $short (print $short ".svc") (print $short ".svc." ($root.Values.certificate.clusterDomain | default "cluster.local")) -}}
  {{- end -}}
  {{- $names = concat $names (.dnsNames | default list) (.ips | default list) -}}
{{- end -}}
{{- $host := lower .host | trimSuffix "." -}}
{{- $served := false -}}
{{- range $names -}}
  {{- $served = or $served (has (tpl . $root | lower | trimSuffix ".") (list $host (regexReplaceAll "^[^.]*" $host "*"))) -}}
{{- end -}}
{{- if $served }}true{{ end -}}
{{- end }}

{{- define "certkeeper.check.manifests" -}}
{{- $seen := dict -}}
{{- range tpl (toYaml .Values.register.manifests) . | fromYamlArray -}}
  {{- $name := printf "%s/%s" .kind .metadata.name -}}
  {{- if hasKey $seen $name }}{{ include "certkeeper.fail" (list $ (printf "register.manifests: %s is listed twice: remove one" $name)) }}{{ end -}}
  {{- $_ := set $seen $name true -}}
  {{- $callsUs := $.Values.register.serverAddress -}}
  {{- range .webhooks -}}
    {{- with .clientConfig -}}
      {{- $host := .url | default "" | urlParse | pluck "hostname" | first -}}
      {{- with .service }}{{ $host = printf "%s.%s.svc" .name (.namespace | default $.Release.Namespace) }}{{ end -}}
      {{- $callsUs = or $callsUs (include "certkeeper.serves" (dict "root" $ "host" $host)) -}}
    {{- end -}}
  {{- end -}}
  {{- if not $callsUs -}}
    {{- include "certkeeper.fail" (list $ (printf "register.manifests: no webhook of %s calls a name of the certificate: make its clientConfig match certificate.service or certificate.dnsNames" $name)) -}}
  {{- end -}}
{{- end -}}
{{- end }}
