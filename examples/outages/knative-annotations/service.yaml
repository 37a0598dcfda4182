apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: thumbnails
spec:
  template:
    spec:
      containers:
        - image: example.com/shop/thumbnails:3.1.0
