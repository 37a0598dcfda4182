apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: example.com/shop/web:1.4.2
          # The kubelet fills this in from `env`, so it is no finding.
          args: ["--listen=:$(PORT)"]
          env:
            - name: PORT
              value: "8080"
          envFrom:
            - configMapRef:
                name: web
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 256Mi
