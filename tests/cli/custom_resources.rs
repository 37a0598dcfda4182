// OWNER: crd
