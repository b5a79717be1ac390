{{- $crds := include "certkeeper.crds" . | fromYaml }}
{{- if and .Release.IsUpgrade (eq (include "certkeeper.mode" .) "operator") }}
{{- include "certkeeper.check.droppedCrds" (dict "root" . "crds" $crds) }}
{{- end }}
{{- range $crds }}
---
{{ toYaml . }}
{{- end }}
