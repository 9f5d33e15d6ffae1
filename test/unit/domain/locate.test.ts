import assert from 'node:assert/strict';
import { locate } from '../../../src/domain/locate.ts';

const TOOL = JSON.stringify(
  {
    name: 'get_order',
    description: 'Fetches "id".',
    inputSchema: { properties: { id: {}, filter: { properties: { state: {} } } } },
    mcpRouting: { endpoint: '/orders/{id}', paramMap: { id: { in: 'path' } } },
  },
  null,
  2,
).split('\n');
const YAML = ['paths:', '  /orders/{id}:', '    post: {}', "  '/orders':", '    get: {}', '    post: # new'];

describe('locating a diagnostic', () => {
  const cases: [string[], Parameters<typeof locate>[1], string][] = [
    [YAML, { line: 3 }, 'post: {}'],
    [YAML, { line: 99 }, 'post: # new'],
    [YAML, { place: 'POST /orders' }, 'post: # new'],
    [YAML, { place: 'GET /gone' }, 'paths:'],
    [TOOL, { place: 'mcpRouting.paramMap.id.in' }, '"in": "path"'],
    [TOOL, { keyPath: ['inputSchema', 'properties', 'id'] }, '"id": {},'],
    [TOOL, { keyPath: ['inputSchema', 'properties', 'filter', 'properties', 'state'] }, '"state": {}'],
    [TOOL, { keyPath: ['inputSchema', 'absent'] }, '"inputSchema": {'],
    [TOOL, { keyPath: ['mcpRouting', 'endpoint'] }, '"endpoint": "/orders/{id}",'],
    [TOOL, {}, '"name": "get_order",'],
    [[], {}, ''],
  ];
  for (const [lines, diagnostic, expected] of cases) {
    it(JSON.stringify(diagnostic), () => {
      const { line, start, end } = locate(lines, diagnostic);
      assert.equal((lines[line] ?? '').slice(start, end), expected);
    });
  }
});
