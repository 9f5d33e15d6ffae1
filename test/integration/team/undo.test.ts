import assert from 'node:assert/strict';
import { startPostgres } from '../../support/postgres.ts';
import { scratchWorkspace } from '../../support/workspace.ts';
import { openTeam } from './fixture.ts';

describe('undo with FORGE_TEAM_URL @long', () => {
  it('is sent by the gateway, from a folder with no files and no secrets', async function () {
    const settings = { approvals: { preview: true } };
    const team = await openTeam(await startPostgres(this), { replicas: 1, settings });
    team.api.respond = ({ method }) => ({
      status: method === 'POST' ? 201 : 200,
      json: { id: 'A1', item: 'tea' },
    });
    const gateway = team.replicas[0]!;
    const agent = await gateway.connect({ key: await team.key('bot') });
    const FORGE_ADMIN_KEY = await team.key('bo', { purpose: 'decide' });
    const laptop = scratchWorkspace({}, { FORGE_TEAM_URL: gateway.url, FORGE_ADMIN_KEY });

    await agent.call('create_order', { item: 'tea' });
    const { id } = await gateway.nextApproval();
    await laptop.run('approvals', 'approve', id);
    await gateway.waitFor('the write', async () =>
      (await gateway.control('undo.list', {})).undos.some(({ undoable }) => undoable > 0),
    );
    assert.match(await laptop.run('undo', id, '--yes'), /Undid 1 write/);
    assert.match(team.api.lines().at(-1)!, /^DELETE .*A1$/);
  });
});
