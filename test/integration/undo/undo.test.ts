import assert from 'node:assert/strict';
import { readServerRecord } from '../../../src/workspace/state-files.ts';
import { stateFolder } from '../../../src/workspace/state.ts';
import { recordingApi } from '../../support/api.ts';
import { assertFailed, forgeError } from '../../support/failures.ts';
import { startPostgres } from '../../support/postgres.ts';
import { AGENT_KEY } from '../../support/server.ts';
import { gate, until } from '../../support/wait.ts';
import { NOTES_TOKEN, openNotes, type Notes } from './notes.ts';

const RETITLE = { code: "for (const id of [1, 2, 3]) plan.edit_note({ id, title: 'New' });" };
const titlesIn = (notes: Notes) => [1, 2, 3].map((id) => notes.row(id).title);

describe('undo', () => {
  let notes: Notes;
  before(async () => void (notes = await openNotes({ ADA_TOKEN: 'token-of-ada-70b1c2' })));
  beforeEach(() => notes.reset());
  const reasonOf = async (id: string) => (await notes.undo(id)).kept[0]?.reason ?? '';

  it('reverses a plan in reverse order, keeps what it cannot, and does nothing twice', async () => {
    const before = structuredClone(notes.row(1));
    const id = await notes.done('run_write_script', {
      code: `const added = plan.add_note({ title: 'New' }); plan.edit_note({ id: added.get('id'), title: 'Newer' });
        plan.edit_note({ id: 1, title: 'A' }); plan.edit_note({ id: 1, title: 'B', state: 'closed' });
        plan.delete_note({ id: 2 }); plan.close_note({ id: 3 });`,
    });
    const { undone, kept } = await notes.undo(id);
    assert.deepEqual(notes.writes(), [
      'PATCH /notes/1',
      'PATCH /notes/1',
      'PATCH /notes/201',
      'DELETE /notes/201',
    ]);
    assert.deepEqual(
      [notes.row(1), undone.map(({ write }) => write), kept.map(({ toolName }) => toolName)],
      [before, [4, 3, 2, 1], ['close_note', 'delete_note']],
    );
    assert.deepEqual([(await notes.undo(id)).undone, notes.writes().length], [[], 4]);
    const [listed] = (await notes.server.control('undo.list', {})).undos;
    assert.deepEqual(listed, { ...listed, id, writes: 6, undoable: 0, undone: 4, undoneBy: 'admin' });
    assert.match(
      await notes.workspace.run('audit'),
      new RegExp(`admin +undo +run_write_script for agent \\(${id}`),
    );
  });

  it('leaves alone a record that has changed since, also after the plan was shown', async () => {
    const id = await notes.done('run_write_script', RETITLE);
    notes.row(1).state = 'closed';
    const { shown, kept } = await notes.server.control('undo.show', { id });
    assert.match(kept[0]!.reason, /changed since, in "state"/);
    [notes.row(1).state, notes.row(2).title] = ['open', 'Theirs'];
    await notes.server.control('undo.run', { id, shown });
    assert.deepEqual(titlesIn(notes), ['New', 'Theirs', 'Note 3']);
  });

  it('leaves alone a record that changes while the undo runs, and goes on', async () => {
    const id = await notes.done('run_write_script', RETITLE);
    notes.intercept = ({ method }) => {
      if (method === 'PATCH') notes.row(2).title = 'Theirs';
    };
    assert.equal((await notes.undo(id)).failure, undefined);
    assert.deepEqual(titlesIn(notes), ['Note 1', 'Theirs', 'Note 3']);
  });

  it('does not write over a later write of the plan that stays', async () => {
    const code = "plan.edit_note({ id: 1, title: 'A' }); plan.edit_note({ id: 1, title: 'B', parent: 2 });";
    const { id, step, approve } = await notes.plan(code);
    assert.match(step.undo!.note, /cannot be undone: write 2/);
    await approve();
    assert.deepEqual((await notes.undo(id)).undone, []);
    assert.equal(notes.row(1).title, 'B');
  });

  it('takes a field that has appeared since for a change', async () => {
    const replaced = await notes.done('replace_note', { id: 1, title: 'A', state: 'open' });
    const added = await notes.done('add_note', { title: 'B' });
    const deletion = await notes.ask('delete_note', { id: 2 });
    for (const id of [1, 2, 201]) notes.row(id).text = 'Theirs';
    for (const id of [replaced, added]) assert.match(await reasonOf(id), /changed since, in "text"/);
    assert.deepEqual([(await deletion.approve()).outcome, notes.writes()], ['cancelled', []]);
  });

  it('is offered only where the earlier values can be written back', async () => {
    const earlier = {
      due: null,
      remind: null,
      owner: { id: 1, login: 'ada' },
      style: { a: 1 },
      iban: '****1234',
    };
    Object.assign(notes.row(1), earlier, { state: 'archived' });
    for (const [args, says] of [
      [{ due: '2027-01-01' }, /does not take the earlier value of "due"/],
      [{ state: 'open' }, /does not take the earlier value of "state"/],
      [{ owner: 'bob' }, /another form/],
      [{ style: { b: 2 } }, /another form/],
      [{ iban: 'DE02' }, /masked/],
      [{ title: 'A', parent: 2 }, /does not show the earlier "parent"/],
    ] as const) {
      const { id, step, approve } = await notes.ask('edit_note', { id: 1, ...args });
      assert.match(`${step.undo?.state} ${step.undo?.note}`, new RegExp(`^no .*${says.source}`));
      await approve();
      assert.match(await reasonOf(id), says);
    }
    await notes.undo(await notes.done('edit_note', { id: 1, remind: 'soon' }));
    assert.equal(notes.row(1).remind, null);
  });

  it('puts back what a PUT cleared, and what the API changed along with a PATCH', async () => {
    const before = structuredClone(Object.assign(notes.row(1), { text: 'Keep me' }));
    await notes.undo(await notes.done('replace_note', { id: 1, title: 'A', state: 'open' }));
    assert.deepEqual(notes.row(1), before);
    notes.intercept = ({ text }) => {
      if (text.includes('closed')) notes.row(1).text = '';
    };
    await notes.undo(await notes.done('edit_note', { id: 1, state: 'closed' }));
    assert.deepEqual(notes.row(1), before);
  });

  it('restores an argument that fills a nested field, unless the API dropped the fields beside it', async () => {
    await notes.edit('forge/tools/edit_note.json', ({ mcpRouting, inputSchema }) => {
      delete mcpRouting.paramMap.style;
      delete inputSchema.properties.style;
      mcpRouting.paramMap.text = { in: 'body', name: 'style', path: ['font'] };
    });
    [notes.row(1).style, notes.row(2).style] = [{ font: 'serif' }, { font: 'serif', size: 2 }];
    const { id, step, approve } = await notes.ask('edit_note', { id: 1, text: 'mono' });
    assert.deepEqual(step.changes, [{ field: 'style.font', from: 'serif', to: 'mono' }]);
    await approve();
    await notes.undo(id);
    assert.deepEqual(notes.row(1).style, { font: 'serif' });
    assert.match(
      await reasonOf(await notes.done('edit_note', { id: 2, text: 'mono' })),
      /also cleared "style.size"/,
    );
  });

  it('keeps long numbers exact, and reads a record inside an envelope', async () => {
    notes.intercept = ({ method }) => {
      const parent = notes.writes().length === 1 || notes.row(1).parent ? 2 : '9007199254740993';
      return method === 'GET' ? { body: `{"data":{"id":1,"parent":${parent}},"meta":{}}` } : undefined;
    };
    await notes.undo(await notes.done('edit_note', { id: 1, parent: 2 }));
    assert.equal(
      notes.api.requests.find(({ method }) => method === 'PATCH')?.text,
      '{"parent":9007199254740993}',
    );
  });

  it('reports a value that the API did not take back', async () => {
    const id = await notes.done('edit_note', { id: 1, title: 'A' });
    notes.intercept = () => ({ json: notes.row(1) });
    assert.match(await reasonOf(id), /"title" did not get back/);
  });

  it('deletes only what the API said that it created, and only while that is unchanged', async () => {
    notes.intercept = (request, answer) => ({ ...answer(request), status: 200 });
    assert.match(await reasonOf(await notes.done('add_note', { title: 'A' })), /answered 200/);
    notes.intercept = ({ method }) => (method === 'POST' ? { status: 201, json: {} } : undefined);
    assert.match(await reasonOf(await notes.done('add_note', { title: 'B' })), /does not say which record/);
    notes.intercept = ({ method }) =>
      method === 'POST' ? { status: 201, json: { id: 77 }, headers: { location: '/notes/5' } } : undefined;
    assert.match(await reasonOf(await notes.done('add_note', { title: 'C' })), /could not find the record/);
    notes.intercept = () => {};
    const id = await notes.done('add_note', { title: 'D' });
    notes.row(202).title = 'Theirs';
    assert.match(await reasonOf(id), /changed since/);
    assert.equal(notes.rows.size, 202);
  });

  it('deletes no creation while a write that uses it stays', async () => {
    const move = (id: number) =>
      `plan.edit_note({ id: ${id}, parent: plan.add_note({ title: 'Folder' }).get('id') });`;
    // The first has no earlier parent to go back to, and the next two change before and during the undo.
    for (const id of [2, 3, 4]) notes.row(id).parent = 9;
    const { id, step, approve } = await notes.plan([1, 2, 3, 4].map(move).join(''));
    assert.match(step.undo!.note, /may have to stay/);
    await approve();
    notes.row(2).title = 'Theirs';
    notes.intercept = ({ method }) => {
      if (method === 'DELETE') notes.row(3).title = 'Theirs';
    };
    const { undone, kept } = await notes.undo(id);
    assert.deepEqual(
      [undone.map(({ write }) => write), [...notes.rows.keys()].slice(200)],
      [
        [8, 7],
        [201, 202, 203],
      ],
    );
    assert.match(kept.at(-1)!.reason, /^Write 2 stays and uses/);

    const code = "plan.close_note({ id: plan.add_note({ title: 'Mine' }).get('id') });";
    await notes.undo(await notes.done('run_write_script', { code }));
    assert.deepEqual(notes.writes(), ['DELETE /notes/205']);
  });

  it('warns of a deletion that no read can check', async () => {
    const warningsOfUndo = async () =>
      (await notes.server.control('undo.show', { id: await notes.done('add_note', { title: 'A' }) }))
        .warnings;
    assert.deepEqual(await warningsOfUndo(), []);
    await notes.configure({ risk: { get_note: 'MEDIUM' } });
    assert.match((await warningsOfUndo()).join(), /cannot read what a deletion here removes/);
  });

  it('deletes nothing by a guess that no read can test', async () => {
    await notes.edit('forge/tools/delete_note.json', ({ mcpRouting }) => {
      Object.assign(mcpRouting, {
        endpoint: '/notes/{user_id}',
        paramMap: { id: { in: 'path', name: 'user_id' } },
      });
    });
    await notes.edit('forge/tools/edit_note.json', ({ mcpRouting }) => (mcpRouting.method = 'POST'));
    await notes.configure({ risk: { get_note: 'MEDIUM' } });
    notes.intercept = (request, answer) => ({ ...answer(request), status: 201 });
    assert.match(await reasonOf(await notes.done('add_note', { title: 'A' })), /does not say which record/);
    // Some frameworks answer 201 to every POST.
    await notes.edit('forge/tools/get_note.json', ({ mcpRouting }) => (mcpRouting.endpoint = '/other/{id}'));
    assert.match(await reasonOf(await notes.done('edit_note', { id: 1, title: 'A' })), /cannot be undone/);
    assert.equal(notes.rows.size, 201);
  });

  it('writes back no value that the API would add to or convert, but one that it only tidies', async () => {
    Object.assign(notes.row(1), { parent: 100, text: '<p>Old</p>' });
    notes.intercept = (request, answer) => {
      const [{ parent, text, title }, was] = [JSON.parse(request.text || '{}'), notes.row(1).parent];
      const stored = { parent: parent && was + parent, text: text && `<p>${text}</p>`, title: title?.trim() };
      return answer({ ...request, text: JSON.stringify(stored) });
    };
    for (const args of [{ parent: 5 }, { text: 'New' }])
      assert.match(await reasonOf(await notes.done('edit_note', { id: 1, ...args })), /did not become/);
    await notes.undo(await notes.done('edit_note', { id: 1, title: ' A ' }));
    assert.deepEqual(notes.row(1), {
      id: 1,
      title: 'Note 1',
      state: 'open',
      parent: 105,
      text: '<p>New</p>',
    });
  });

  it('takes a field that a tool sets for content, whatever its name', async () => {
    for (const name of ['replace_note', 'add_note'])
      await notes.edit(`forge/tools/${name}.json`, ({ mcpRouting, inputSchema }) => {
        for (const field of ['hook_url', 'version']) {
          inputSchema.properties[field] = { type: 'string' };
          mcpRouting.paramMap[field] = { in: 'body', name: field };
        }
      });
    const before = structuredClone(Object.assign(notes.row(1), { hook_url: '/hook', version: '1.2' }));
    const { id, step, approve } = await notes.ask('replace_note', { id: 1, title: 'A', state: 'open' });
    assert.deepEqual(step.changes?.at(-1), { field: 'hook_url', from: '/hook', to: null, cleared: true });
    await approve();
    await notes.undo(id);
    assert.deepEqual(notes.row(1), before);

    const added = await notes.done('add_note', { hook_url: '/mine' });
    const deletion = await notes.ask('delete_note', { id: 1 });
    for (const one of [1, 201]) notes.row(one).hook_url = '/theirs';
    assert.match(await reasonOf(added), /changed since, in "hook_url"/);
    assert.deepEqual([(await deletion.approve()).outcome, notes.writes()], ['cancelled', []]);
  });

  it("takes no change made while a plan ran for the plan's own", async () => {
    notes.intercept = ({ method, url }) => {
      if (method === 'PATCH' && url === '/notes/2') notes.row(201).text = 'Theirs';
    };
    const code = `plan.edit_note({ id: plan.add_note({ title: 'A' }).get('id'), title: 'B' });
      plan.edit_note({ id: 2, title: 'B' });`;
    await notes.undo(await notes.done('run_write_script', { code }));
    assert.deepEqual(notes.writes(), ['PATCH /notes/2']);
  });

  describe('of a note that someone edits while its plan runs', () => {
    const [close, retitle] = ['plan.close_note({ id });', "plan.edit_note({ id, title: 'B' });"];
    const other = "plan.edit_note({ id: 2, title: 'B' });";
    for (const [when, rest, during, change] of [
      ['after a write that touched it', close + other, 'PATCH /notes/2', { due: '2027-01-01' }],
      ['before a write that touches it', other + close, 'PATCH /notes/2', { due: '2027-01-01' }],
      ['before an update of it', other + retitle, 'PATCH /notes/2', { due: '2027-01-01' }],
      ['in the field that the plan then sets', other + retitle, 'PATCH /notes/2', { title: 'Theirs' }],
      ['during a write that touches it', close, 'POST /notes/201/close', { text: 'Theirs' }],
      ['during an update of it', retitle, 'PATCH /notes/201', { text: 'Theirs' }],
      ['as soon as it is made', '', 'GET /notes/201', { title: 'Theirs' }],
    ] as const) {
      it(`deletes nothing: ${when}`, async () => {
        notes.intercept = ({ method, url }) => {
          if (`${method} ${url}` === during) Object.assign(notes.row(201), change);
        };
        const code = `const id = plan.add_note({ title: 'A' }).get('id'); ${rest}`;
        const id = await notes.done('run_write_script', { code });
        notes.intercept = () => {};
        const { kept } = await notes.undo(id);
        assert.ok(notes.rows.has(201));
        assert.match(kept.at(-1)!.reason, /changed since|stays and uses/);
      });
    }

    it('writes over no text that came during the update, and stops a deletion that follows', async () => {
      notes.intercept = ({ method, url }) => {
        if (method === 'PATCH') notes.row(Number(url.at(-1))).text = 'Theirs';
      };
      notes.row(1).text = 'Old';
      assert.match(await reasonOf(await notes.done('edit_note', { id: 1, title: 'A' })), /in "text"/);
      const { approve } = await notes.plan(`${other} plan.delete_note({ id: 2 });`);
      assert.deepEqual([(await approve()).outcome, notes.writes()], ['cancelled', ['PATCH /notes/2']]);
    });
  });

  it("takes a count that the plan's own later write moved for no change", async () => {
    notes.intercept = ({ url }) => {
      if (url.endsWith('/close')) notes.row(201).closed_children = 1;
    };
    const code = `const parent = plan.add_note({ title: 'Folder' }).get('id');
      plan.close_note({ id: plan.add_note({ title: 'A', parent }).get('id') });`;
    await notes.undo(await notes.done('run_write_script', { code }));
    assert.deepEqual(notes.writes(), ['DELETE /notes/202', 'DELETE /notes/201']);
  });

  it('lists a write that the API failed on as kept, and not one that it refused', async () => {
    for (const [status, reasons] of [
      [500, ['It cannot be undone: it is not known whether it happened.']],
      [422, []],
    ] as const) {
      notes.intercept = ({ method, url }) =>
        method === 'PATCH' && url === '/notes/2' ? { status } : undefined;
      const { id, approve } = await notes.plan(RETITLE.code);
      const { text } = await approve();
      assert.equal(/Not confirmed: write 2[^]*may have happened/.test(text), status === 500, text);
      const { undone, kept } = await notes.undo(id);
      assert.deepEqual([undone.length, kept.map(({ reason }) => reason)], [1, reasons]);
    }
  });

  it('goes past a record at which the API keeps failing', async () => {
    const id = await notes.done('run_write_script', RETITLE);
    notes.intercept = ({ method, url }) =>
      method === 'PATCH' && url === '/notes/2' ? { status: 502 } : undefined;
    for (let round = 0; round < 2; round++) assert.match((await notes.undo(id)).failure!, /not confirmed/);
    assert.deepEqual(titlesIn(notes), ['Note 1', 'New', 'Note 3']);
  });

  it('goes on after a write that got through without a reply', async () => {
    const code = "plan.edit_note({ id: 1, title: 'A' }); plan.edit_note({ id: 1, state: 'closed' });";
    const id = await notes.done('run_write_script', { code });
    notes.intercept = (request, answer) =>
      request.method === 'PATCH' ? { ...answer(request), status: 504 } : undefined;
    assert.match((await notes.undo(id)).failure!, /not confirmed/);
    notes.intercept = () => {};
    await notes.undo(id);
    assert.deepEqual([notes.row(1), notes.writes().length], [{ id: 1, title: 'Note 1', state: 'open' }, 2]);
  });

  it('has its name in the log while it runs', async () => {
    const id = await notes.done('edit_note', { id: 1, title: 'A' });
    const held = gate();
    notes.intercept = ({ method }) => (method === 'PATCH' ? held.opened : undefined);
    const undone = notes.undo(id);
    await until('the write', () => notes.writes().length > 0);
    const log = await notes.workspace.run('log', '--limit', '3').finally(() => held.open());
    await undone;
    assert.match(log, / undo +unfinished/);
  });

  it('is said not to cover the calls of a grant', async () => {
    const { token } = await notes.server.control('keys.add', { name: 'granted' });
    const { id } = await notes.ask(
      'edit_note',
      { id: 1, title: 'A' },
      await notes.server.connect({ key: token }),
    );
    assert.match(
      await notes.workspace.run('approvals', 'approve', id, '--for', '1'),
      /Later calls under the grant cannot be undone/,
    );
    await until('the write', () => notes.row(1).title === 'A');
  });

  it('deletes a creation without previews too, and never with a tool that the key lacks', async () => {
    await notes.configure({ approvals: { preview: false } });
    await notes.undo(await notes.done('add_note', { title: 'A' }));
    assert.deepEqual(notes.writes(), ['DELETE /notes/201']);
    const { token } = await notes.server.control('keys.add', { name: 'adder', tools: ['add_note'] });
    const { step } = await notes.ask('add_note', { title: 'B' }, await notes.server.connect({ key: token }));
    assert.equal(step.undo?.state, 'no');
  });

  it("reverses a script tool's writes through its own requests", async () => {
    const requestOf = (tool: string) => {
      const { inputSchema, mcpRouting } = notes.workspace.readJson(`forge/tools/${tool}.json`);
      return { inputSchema, mcpRouting };
    };
    const requests = { get: requestOf('get_note'), edit: requestOf('edit_note') };
    const tool = { formatVersion: 2, name: 'tidy', description: 'Closes a note.', risk: 'MEDIUM', requests };
    notes.workspace.write('forge/tools/tidy.json', tool);
    notes.workspace.write(
      'forge/tools/tidy.js',
      "export default (_, { plan }) => void plan.edit({ id: 1, state: 'closed' });",
    );
    await notes.server.control('promote', { all: true });
    const { token } = await notes.server.control('keys.add', { name: 'tidier', tools: ['tidy'] });
    const { undone } = await notes.undo(
      await notes.done('tidy', {}, await notes.server.connect({ key: token })),
    );
    assert.deepEqual([undone[0]?.toolName, notes.row(1).state], ['tidy.edit', 'open']);
  });

  it('stops at a failure, and a second undo goes past it', async () => {
    const id = await notes.done('run_write_script', RETITLE);
    notes.intercept = ({ method, url }) =>
      method === 'PATCH' && url === '/notes/2' ? { status: 403 } : undefined;
    assert.equal((await notes.workspace.attempt('undo', id, '--yes')).code, 1);
    assert.deepEqual(titlesIn(notes), ['New', 'New', 'Note 3']);
    assert.match((await notes.undo(id)).failure!, /stopped at write 2/);
    assert.deepEqual(titlesIn(notes), ['Note 1', 'New', 'Note 3']);
  });

  it("uses the caller's own credential, and ends with the caller's key", async () => {
    const credentials = [{ api: 'default', secret: 'ADA_TOKEN' }];
    const { token } = await notes.server.control('keys.add', { name: 'ada', credentials });
    const agent = await notes.server.connect({ key: token });
    const other = await notes.done('edit_note', { id: 2, title: 'A' }, agent);
    await notes.undo(await notes.done('edit_note', { id: 1, title: 'A' }, agent));
    assert.deepEqual(
      new Set(notes.api.requests.map(({ headers }) => headers.authorization)),
      new Set(['Bearer token-of-ada-70b1c2']),
    );
    await notes.server.control('keys.revoke', { name: 'ada' });
    assert.match(await reasonOf(other), /revoked/);
  });

  it('sends nothing to another address than the write went to, and neither does an approved read', async () => {
    await notes.configure({ risk: { get_note: 'MEDIUM' } });
    const id = await notes.done('add_note', { title: 'A' });
    const read = await notes.ask('run_read_script', { code: 'return tools.get_note({ id: 1 });' });
    const other = await recordingApi(() => ({ json: {} }));
    await notes.edit('forge.config.json', ({ api }) => (api.baseUrl = other.url));
    const reason = await reasonOf(id);
    await notes.server.control('approvals.approve', { id: read.id });
    await until(
      'a request or a new question',
      async () => other.lines().includes('GET /notes/1') || (await notes.server.approvals()).length > 0,
    );
    assert.deepEqual(other.lines(), []);
    assert.match(reason, /another address/);
    await notes.edit('forge.config.json', ({ api }) => (api.baseUrl = notes.api.url));
    assert.equal((await notes.undo(id)).undone.length, 1);
  });

  it('is for a person who could approve it', async () => {
    const person = async (name: string, role: 'viewer' | 'developer') =>
      (await notes.server.control('keys.add', { name, role, purpose: 'decide' })).token;
    const id = await notes.done('add_note', { title: 'A' });
    const asAgent = await notes.server.http('POST', '/api/control/undo.run', {
      key: AGENT_KEY,
      body: { id, shown: [] },
    });
    assert.equal(asAgent.status, 401);
    await assert.rejects(notes.undo(id, await person('vic', 'viewer')), forgeError('forbidden'));
    const dev = await person('dev', 'developer');
    await notes.configure({ risk: { delete_note: 'CRITICAL' } });
    await assert.rejects(notes.undo(id, dev), forgeError('forbidden', /only an admin/));

    await notes.configure({ approvals: { allowOwn: false }, risk: {} });
    const { token } = await notes.server.control('keys.add', { name: 'bot', owner: 'dev' });
    const own = await notes.done('add_note', { title: 'B' }, await notes.server.connect({ key: token }));
    await assert.rejects(notes.undo(own, dev), forgeError('forbidden', /your own agent/));
    assert.equal(notes.rows.size, 202);
  });

  it('is shown by the command, which sends nothing unasked or unconfirmed in the editor', async () => {
    const id = await notes.done('edit_note', { id: 1, title: 'A' });
    assert.match(
      await notes.workspace.run('undo'),
      new RegExp(`${id.slice(0, 8)} .* edit_note +agent +1 of 1`),
    );
    assert.match(
      await notes.workspace.run('undo', id.slice(0, 8), '--dry-run'),
      /title: "A" → "Note 1"\n.*PATCH /,
    );
    assertFailed(await notes.workspace.attempt('undo', id, '--json'), 'invalid', /--yes|no terminal/);
    assertFailed(await notes.workspace.attempt('undo', 'absent', '--json'), 'not_found');

    const { editorKey } = readServerRecord(stateFolder(notes.workspace.root, notes.workspace.env))!;
    const editor = await notes.server.events('editor', editorKey);
    const command = notes.workspace.start(['undo', id, '--yes'], { env: { FORGE_ADMIN_KEY: undefined } });
    const answered = new Set<string>();
    const asked = await until('the question', async () => {
      // The server first asks its new editor for the secret and the proxy, to read the record.
      for (const { id: request, service } of editor.ofType('request'))
        if (service !== 'confirm' && answered.size < answered.add(request).size)
          await notes.server.control(
            'editor.reply',
            { id: request, output: { certificates: [] } },
            editorKey,
          );
      return editor.ofType('request').find(({ service }) => service === 'confirm');
    });
    assert.match(JSON.stringify(asked.input), /Undo 1 write of edit_note.*Note 1/);
    await notes.server.control('editor.reply', { id: asked.id, output: { confirmed: false } }, editorKey);
    assert.deepEqual([(await command.ended).code, notes.writes()], [1, []]);
    editor.close();
  });
});

describe('the store of earlier values', () => {
  let notes: Notes;
  // A server that a test starts ends with that test.
  beforeEach(async () => void (notes = await openNotes()));

  it('keeps no value while log.bodies is off or past its time, and drops those that it had', async () => {
    const earlier = await notes.done('edit_note', { id: 1, title: 'A' });
    await notes.workspace.run('store', 'export', 'before.jsonl');
    assert.match(notes.workspace.read('before.jsonl'), /undo_values/);
    await notes.configure({ log: { bodies: false } });
    await assert.rejects(notes.undo(earlier), forgeError('not_found'));
    const { id, step, approve } = await notes.ask('edit_note', { id: 2, title: 'A' });
    assert.deepEqual([step.changes?.length, step.undo?.state], [1, 'no']);
    await approve();
    assert.match((await notes.undo(id)).kept[0]!.reason, /log\.bodies/);
    await notes.configure({ log: { retentionDays: 1e-9 } });
    assert.deepEqual((await notes.server.control('undo.list', {})).undos, []);
    // A server sweeps when it starts.
    await notes.restart('SIGTERM');
    await notes.workspace.run('store', 'export', 'store.jsonl');
    assert.doesNotMatch(notes.workspace.read('store.jsonl'), /undo_values/);
  });

  it('keeps no secret and no redacted field, and writes back neither', async () => {
    await notes.configure({ redact: ['iban'] });
    Object.assign(notes.row(1), {
      text: `Use ${NOTES_TOKEN}`,
      content: btoa(NOTES_TOKEN),
      iban: 'DE02120300',
    });
    for (const field of ['text', 'content', 'iban']) {
      const { undone, kept } = await notes.undo(await notes.done('edit_note', { id: 1, [field]: 'New' }));
      assert.deepEqual([undone, /masked/.test(kept[0]!.reason)], [[], true], field);
    }
    await notes.workspace.run('store', 'export', 'all.jsonl');
    for (const value of [NOTES_TOKEN, btoa(NOTES_TOKEN), 'DE02120300'])
      assert.ok(!notes.workspace.read('all.jsonl').includes(value), value);
  });

  it('lists the write that a shutdown cut off', async () => {
    const { id } = await notes.plan(RETITLE.code);
    notes.intercept = ({ method, url }) =>
      method === 'PATCH' && url === '/notes/2' ? gate().opened : undefined;
    await notes.server.control('approvals.approve', { id });
    await until('the second write', () => notes.writes().length === 2);
    await notes.restart('SIGTERM');
    const { kept } = await notes.server.control('undo.show', { id });
    assert.match(kept.find(({ write }) => write === 2)?.reason ?? '', /not known whether it happened/);
  });

  it('outlasts a crash, for as much of a plan as was saved', async () => {
    const { id } = await notes.plan(RETITLE.code);
    notes.intercept = ({ method, url }) =>
      method === 'PATCH' && url === '/notes/3' ? gate().opened : undefined;
    await notes.server.control('approvals.approve', { id });
    await until('two saved writes', async () =>
      (await notes.server.control('undo.list', {})).undos.some((one) => one.id === id && one.writes === 2),
    );
    await assert.rejects(notes.undo(id), forgeError('conflict', /still running/));
    await notes.restart('SIGKILL');
    assert.match(
      (await notes.server.control('undo.show', { id })).warnings.join(),
      /stopped during this plan/,
    );
    await notes.undo(id);
    assert.deepEqual(titlesIn(notes), ['Note 1', 'Note 2', 'Note 3']);
  });
});

describe('previews and undo across replicas @long', () => {
  it('are shown by any replica, and of two undos at once only one sends', async function () {
    const postgres = await startPostgres(this);
    const notes = await openNotes({ FORGE_DATABASE_URL: await postgres.createDatabase() });
    const replicas = [notes.server, await notes.workspace.serve()];
    notes.server = replicas[1]!;
    const stopped = await notes.ask('edit_note', { id: 4, title: 'A' });
    notes.row(4).title = 'Theirs';
    assert.deepEqual([stopped.step.target, (await stopped.approve()).outcome], ['Note 4', 'cancelled']);

    const id = await notes.done('run_write_script', RETITLE);
    const { shown } = await notes.server.control('undo.show', { id });
    const results = await Promise.all(replicas.map((replica) => replica.control('undo.run', { id, shown })));
    assert.deepEqual(new Set(results.map(({ undone }) => undone.length)), new Set([0, 3]));
    assert.deepEqual([notes.writes().length, titlesIn(notes)], [3, ['Note 1', 'Note 2', 'Note 3']]);
  });
});
