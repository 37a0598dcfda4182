// OWNER: pods
