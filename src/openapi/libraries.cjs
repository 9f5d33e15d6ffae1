/// <reference types="node" />
// CommonJS, because only `require` loads a library both late and synchronously. `scripts/start-up.mjs` lists them.
exports.loadTransliteration = () => require('transliteration');
