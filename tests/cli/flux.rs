// OWNER: gitops
