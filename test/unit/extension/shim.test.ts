import assert from 'node:assert/strict';
import { batchShim } from '../../../src/extension/outside/shim.ts';

describe('the command on Windows', () => {
  it("keeps the user's name out of its script, and a percent sign as it is", () => {
    const script = batchShim(['D:\\100%\\Code.exe', 'c:\\users\\josé\\forge\\cli.js'], 'C:\\Users\\José');
    assert.equal(script.split('\r\n').at(-2), '"D:\\100%%\\Code.exe" "%USERPROFILE%\\forge\\cli.js" %*');
  });
});
