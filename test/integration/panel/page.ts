import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { defer } from '../../support/cleanup.ts';
import { panelIn } from '../../support/panel.ts';
import { ADMIN_KEY } from '../../support/server.ts';
import { PROJECT_ROOT } from '../../support/workspace.ts';

const TYPES: Record<string, string> = {
  '/panel.js': 'text/javascript',
  '/panel.css': 'text/css',
  '/panel-theme.css': 'text/css',
  '/codicon.ttf': 'font/ttf',
};

const pageFor = (role: string) => `<!doctype html><html lang="en"><meta charset="utf-8"><title>Forge</title>
<link rel="stylesheet" href="/panel-theme.css"><link rel="stylesheet" href="/panel.css">
<div id="forge" data-api="/api" data-role="${role}" data-workspace="true"></div><script src="/panel.js"></script>`;

/** The built panel in a page on loopback, whose link reaches a real server with the admin key added on the way. */
export async function openPanel(
  browser: Browser,
  serverUrl: () => string,
  { role = 'admin', width = 320 } = {},
) {
  const site = createServer((request, response) => {
    const { url = '', method } = request;
    const [file = ''] = url.split('?');
    if (url.startsWith('/api/')) {
      const headers = { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json' };
      const outgoing = forward(serverUrl() + url, { method, headers, agent: false }, (reply) => {
        reply
          .on('error', () => response.destroy())
          .pipe(response.writeHead(reply.statusCode!, reply.headers));
      });
      response.on('close', () => outgoing.destroy());
      request.pipe(outgoing.on('error', () => response.destroy()));
    } else if (TYPES[file]) {
      response
        .writeHead(200, { 'content-type': TYPES[file] })
        .end(readFileSync(join(PROJECT_ROOT, 'dist', file)));
    } else {
      response.writeHead(200, { 'content-type': 'text/html' }).end(pageFor(role));
    }
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  defer(() => site.close().closeAllConnections());

  const page = await browser.newPage({ viewport: { width, height: 900 } });
  const errors: Error[] = [];
  page.on('pageerror', (error) => errors.push(error)).setDefaultTimeout(20_000);
  defer(() => page.close().then(() => assert.deepEqual(errors, [])));
  await page.addInitScript('globalThis.__name = (named) => named;');
  await page.goto(`http://127.0.0.1:${(site.address() as AddressInfo).port}/`);
  return { page, ...panelIn(page) };
}
