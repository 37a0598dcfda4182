// OWNER: render
