//! Label selectors in their text form.
// OWNER: contracts
