import assert from 'node:assert/strict';
import { recordingApi } from '../../support/api.ts';
import { assertFailed, assertOutcome, forgeError } from '../../support/failures.ts';
import { startPostgres } from '../../support/postgres.ts';
import { until } from '../../support/wait.ts';
import { openTeam } from './fixture.ts';

describe("profiles on a team's gateway @long", () => {
  it('are switched for every replica, only by an admin who says so', async function () {
    const live = await recordingApi();
    const settings = { profiles: { live: { api: { baseUrl: live.url } } } };
    const team = await openTeam(await startPostgres(this), { replicas: 2, settings });
    const developer = await team.key('dev', { purpose: 'decide', role: 'developer' });
    await assert.rejects(
      team.replicas[0]!.control('profiles.use', { name: 'live', wholeTeam: true }, developer),
      forgeError('forbidden', /needs the role admin/),
    );
    assertFailed(await team.checkout.attempt('use', 'live', '--json'), 'forbidden', /--whole-team/);

    await team.checkout.run('use', 'live', '--whole-team');
    const key = await team.key('bot');
    for (const replica of team.replicas) {
      await until('the switch', async () => (await replica.control('status', {})).profile === 'live');
      assertOutcome(await (await replica.connect({ key })).call('list_orders'), 'ok');
    }
    assert.deepEqual([team.api.requests.length, live.requests.length], [0, 2]);
    assert.equal((await team.checkout.json('log'))[0].profile, 'live');
  });
});
