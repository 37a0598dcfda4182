// OWNER: locate
