import { IDLE_EXIT_MS } from '../core/limits.ts';
import { describeEarlierState, type EarlierState, type movedOperations } from '../domain/control/moved.ts';
import { ForgeError } from '../domain/errors.ts';
import { changedMeanwhile, findEarlierState, takeOver, type FoundState } from '../trust/earlier-state.ts';
import { takenOverFrom } from '../workspace/moved.ts';
import { confirmInEditor, type Handlers } from './handler.ts';
import { requireOwnMachine } from './server.ts';

function shownOf({
  folder: _folder,
  config: _config,
  fingerprints: _fingerprints,
  ...shown
}: FoundState): EarlierState {
  return shown;
}

export const movedHandlers: Handlers<typeof movedOperations> = {
  'moved.find': {
    role: 'viewer',
    async run({ from }, request) {
      const { forge } = request;
      if (from !== undefined) requireOwnMachine(request);
      const found = await findEarlierState(forge, from);
      if (!found && from !== undefined) {
        throw new ForgeError('not_found', `No state was left behind at ${from}.`, {
          fix: 'Give the path that the workspace had. A folder that still exists keeps its state.',
        });
      }
      return { earlier: found && shownOf(found), movedFrom: takenOverFrom(forge.stateDir) };
    },
  },
  'moved.takeOver': {
    role: 'admin',
    async run({ from, id }, request) {
      requireOwnMachine(request);
      const { forge, person } = request;
      const find = async (): Promise<FoundState> => {
        const found = await findEarlierState(forge, from);
        if (found?.id === id) return found;
        throw changedMeanwhile();
      };
      const shown = await find();
      await confirmInEditor(
        request,
        `Take over the state of ${shown.root}?`,
        describeEarlierState(shown).join('\n'),
      );
      await takeOver(forge, await find(), person.name, 2 * IDLE_EXIT_MS);
      await forge.signIns.maskStored();
      return {};
    },
  },
};
