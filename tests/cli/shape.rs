// OWNER: schemas
