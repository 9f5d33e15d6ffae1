/// <reference types="node" />
// CommonJS, because only `require` loads a library both late and synchronously. `scripts/start-up.mjs` lists them.
exports.loadAjv = () => require('ajv/dist/2020.js');
exports.loadRe2 = () => require('re2js');
