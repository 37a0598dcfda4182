// OWNER: contracts
