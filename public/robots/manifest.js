// The build puts the real one in this file's place.

/** @type {import("./downloads.js").Manifest} */
export const MANIFEST = { sizes: {}, models: {} };
