import assert from 'node:assert/strict';
import { rateTool } from '../../../src/control/consent.ts';
import { outlineLines, outlineOf } from '../../../src/domain/outline.ts';
import { CHOICE_ID } from '../../../src/registry/registry.ts';
import { skillFile } from '../../../src/registry/checkout.ts';
import { auditEntry } from '../../../src/store/store.ts';
import { reviewChanges } from '../../../src/trust/review.ts';
import { reviewPromotion } from '../../../src/trust/review-promotion.ts';
import { withReach } from '../../../src/trust/worktree.ts';
import { API, FILE, openRegistry, toolOf } from '../registry/workspace.ts';

const CONFIG = 'forge.config.json';
const LOWERING = { staging: { risk: { 'drop_*': 'LOW' } }, live: { risk: { 'drop_*': 'CRITICAL' } } };
const DELETE = { risk: 'HIGH', mcpRouting: { method: 'DELETE', endpoint: '/orders' } } as const;
const LOWER = 'It is rated only LOW under the profile staging.';

async function open(settings: object = {}, profile?: string) {
  const workspace = await openRegistry();
  const configure = (more: object) => workspace.write(CONFIG, { api: API, ...more });
  configure(settings);
  await workspace.trust();
  if (profile)
    await workspace.store.profile.put(
      CHOICE_ID,
      { name: profile },
      auditEntry('ada', 'use profile', profile),
    );
  const review = async () => reviewChanges(await workspace.registry.refresh(), () => [], false, rateTool);
  const promoting = async (name: string) => {
    workspace.write(`forge/tools/${name}.json`, toolOf({ name, ...DELETE }));
    return reviewPromotion(await workspace.plan(name), rateTool)[0];
  };
  return { ...workspace, configure, review, promoting };
}

describe('a tool that a profile rates lower', () => {
  it('has a warning in a promotion, and other tools have none', async () => {
    const { promoting } = await open({ profiles: LOWERING });
    const { summary, caution, needsReading } = await promoting('drop_order');
    assert.match(summary, /HIGH/);
    assert.deepEqual([caution, needsReading], [LOWER, true]);
    assert.equal((await promoting('delete_order')).caution, undefined);
  });

  it('is compared with the level that is shown, which is that of the profile in use', async () => {
    const { promoting } = await open({ profiles: LOWERING }, 'live');
    assert.equal(
      (await promoting('drop_order')).caution,
      `It is rated only HIGH under the profile default. ${LOWER}`,
    );
  });

  it('has a warning in trust, also where the outline only counts it', async () => {
    const { write, configure, review } = await open();
    configure({ profiles: { staging: { risk: { 'get_*': 'LOW' } } } });
    write(FILE, toolOf(DELETE));
    const [, change] = await review();
    assert.deepEqual([change.target?.risk, change.caution], ['HIGH', LOWER]);
    const lines = outlineLines(outlineOf([{ ...change, group: 'drafted' }], []));
    assert.deepEqual(lines.slice(0, 2), ['Warnings (1)', `  get_order: ${LOWER}`]);
  });

  it('keeps its warning while the settings that end the rule are not accepted', async () => {
    const { write, configure, review } = await open({ profiles: { staging: { risk: { 'get_*': 'LOW' } } } });
    configure({});
    write(FILE, toolOf(DELETE));
    assert.match(
      (await review())[1].caution ?? '',
      /LOW under the profile staging, until you accept the new/,
    );
  });
});

describe('the review of the settings', () => {
  it('warns when they lack the profile in use', async () => {
    const { configure, review } = await open({ profiles: LOWERING }, 'staging');
    configure({ profiles: { staging: {} } });
    assert.equal((await review())[0].caution, undefined);
    configure({ profiles: { live: {} } });
    assert.match((await review())[0].caution ?? '', /lack the profile "staging", which is in use/);
  });

  it('lists no default that nobody wrote, but says when a value goes back to one', async () => {
    const { configure, review } = await open({ api: { ...API, timeoutMs: 5 } });
    configure({ apis: { b: API }, servers: { c: { command: 'c' } }, approvals: { from: 'HIGH' } });
    assert.deepEqual((await review())[0].edits?.sort(), [
      'api.timeoutMs: 5 → 30000',
      'apis.b: added {"spec":"openapi.json","baseUrl":"https://api.test"}',
      'approvals.from: added "HIGH"',
      'servers.c: added {"command":"c"}',
    ]);
  });
});

describe('the review of a skill', () => {
  it('warns of a hidden character, also in a worktree, and spells it out', async () => {
    const { write, review } = await open();
    write(skillFile('intent'), 'Ask first.');
    assert.equal((await review())[0].caution, undefined);
    write(skillFile('intent'), 'Ask\u200B first.');
    const [change] = await review();
    const { caution, after } = change;
    assert.match(withReach(change).caution ?? '', /hidden character.*every worktree/);
    assert.match(caution ?? '', /holds the hidden character <U\+200B>/);
    assert.doesNotMatch(after, /\u200B/);
  });
});
