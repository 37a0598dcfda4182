{{- define "title" }}{{ .Release.Name | upper }} in {{ .Values.region }}{{ end }}
