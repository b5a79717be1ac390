{{- include "certkeeper.validate" . -}}
