import assert from 'node:assert/strict';
import { scratchWorkspace } from '../../support/workspace.ts';

describe('check --format github', () => {
  const tool = {
    name: 'get_order',
    description: 'Gets it.',
    risk: 'LOW',
    mcpRouting: { method: 'GET', endpoint: '/order' },
  };
  const config = { api: { baseUrl: 'https://api.test' } };

  it("names each file from the repository's root, with its line", async () => {
    const space = scratchWorkspace({
      '.git/HEAD': '',
      'apis/shop/forge.config.json': config,
      'apis/shop/forge/tools/get_order.json': tool,
      'apis/shop/forge/tools/broken.json': '{\n"name": "broken",\n"risk": }',
    });
    await space.run('-w', 'apis/shop', 'promote', 'get_order');
    const { code, stdout } = await space.attempt('-w', 'apis/shop', 'check', '--format', 'github');
    assert.equal(code, 1);
    assert.match(stdout, /^::error file=apis\/shop\/forge\/tools\/broken\.json,line=3,title=Forge::/);
    assert.match(
      stdout,
      /^::warning file=apis\/shop\/forge\/tools\/get_order\.json,line=3,title=Forge::.*description/m,
    );
  });

  it('keeps text from a file, and its name, inside the annotation', async function () {
    if (process.platform === 'win32') this.skip();
    const space = scratchWorkspace({
      'forge.config.json': config,
      'forge/tools/a,line=9::b%0A\n::notice::c.json': { ...tool, '\n::notice::d %0A ##[group]e': 1 },
    });
    const { stdout, stderr } = await space.attempt('check', '--format', 'github');
    const [annotation = '', ...rest] = stdout.trimEnd().split(/[\r\n]/);
    assert.deepEqual([rest, stderr], [['Checked 0 tools: 1 error, 0 warnings.'], '']);
    assert.match(
      annotation,
      /^::error file=forge\/tools\/a%2Cline=9%3A%3Ab%250A%0A%3A%3Anotice%3A%3Ac\.json,line=\d+,title=Forge::/,
    );
    assert.doesNotMatch(annotation.split('title=Forge::')[1]!, /%(?!25)/);
  });

  it('annotates a check that cannot start, and fails', async () => {
    const { code, stdout } = await scratchWorkspace().attempt('check', '--format', 'github');
    assert.equal(code, 1);
    assert.match(stdout, /^::error file=forge\.config\.json,line=1,/);
  });
});
