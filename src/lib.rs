//! kubevet checks what a repository deploys to Kubernetes, offline.
