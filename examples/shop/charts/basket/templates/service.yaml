apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-basket
spec:
  selector:
    app: basket
  ports:
    - port: {{ .Values.port }}
      targetPort: api
