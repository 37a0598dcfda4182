// OWNER: gate
