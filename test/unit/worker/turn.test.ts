import assert from 'node:assert/strict';
import { endOfTurn } from '../../../src/worker/turn.ts';

describe('endOfTurn', () => {
  it('lets those who wait in one turn take each step together, turn after turn', async () => {
    const steps: string[] = [];
    async function call(name: string) {
      for (const turn of [1, 2]) {
        await endOfTurn();
        steps.push(`${name} checks ${turn}`);
        await Promise.resolve();
        steps.push(`${name} sends ${turn}`);
      }
    }
    await Promise.all([call('a'), call('b')]);
    assert.deepEqual(
      steps,
      [1, 2].flatMap((turn) =>
        ['a checks', 'b checks', 'a sends', 'b sends'].map((step) => `${step} ${turn}`),
      ),
    );
  });
});
