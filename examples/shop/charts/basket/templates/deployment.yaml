apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-basket
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: basket
  template:
    metadata:
      labels:
        app: basket
    spec:
      containers:
        - name: basket
          image: "{{ .Values.image }}:{{ .Chart.AppVersion }}"
          ports:
            - name: api
              containerPort: {{ .Values.port }}
