import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { LIMITS_FILE, limitsPage } from '../../../scripts/limits-page.ts';
import { needProgram } from '../../support/programs.ts';
import type { Limit } from './limit.ts';
import { openRig, RESIDENT_MIB, type Rig } from './rig.ts';
import { TABLE } from './table.ts';

/** The amount itself, or in a larger unit. */
function namesLimit(message: string, { amount, unit }: Limit) {
  const larger = { kB: 1e3, KiB: 2 ** 10, MB: 1e6, 'Mi?B': 2 ** 20 };
  const sizes =
    unit === 'bytes' ? Object.entries(larger).map(([name, size]) => `${amount / size} ${name}`) : [];
  return new RegExp(`(?<![\\w.-])(${[amount, ...sizes].join('|')})\\b`).test(message.replaceAll(',', ''));
}

describe('docs/limits.md @long', () => {
  it('is what `node --import tsx scripts/limits-page.ts` writes', () => {
    assert.equal(readFileSync(LIMITS_FILE, 'utf8'), limitsPage());
  });
});

describe('past a limit @long', function () {
  this.timeout(120_000);
  let rig: Rig;
  before(async function () {
    await needProgram(this, 'tmux');
    rig = await openRig();
  });

  for (const [group, limits] of Object.entries(TABLE)) {
    for (const limit of limits) {
      it(`${group}: ${limit.what}`, async () => {
        if ('effect' in limit) await limit.effect(rig, limit.amount);
        else {
          const message = await limit.refusal(rig, limit.amount);
          assert.ok(namesLimit(message, limit), `${limit.amount} is not named in: ${message.slice(0, 2000)}`);
        }
        const peak = rig.peakResidentMib();
        assert.ok(peak < RESIDENT_MIB, `The server held ${peak} MiB.`);
        assert.equal((await rig.server.http('GET', '/health')).status, 200);
      });
    }
  }
});
