import type { doctorOperations } from '../../domain/control/doctor.ts';
import { movedNotices } from '../../trust/earlier-state.ts';
import type { Handlers } from '../handler.ts';
import { requireOwnMachine } from '../server.ts';

export const doctorHandlers: Handlers<typeof doctorOperations> = {
  doctor: {
    role: 'admin',
    async run({ api }, request) {
      requireOwnMachine(request);
      const { checkConnections } = await import('./connection.ts');
      const {
        checkConfig,
        checkEnvFile,
        checkPort,
        checkProfile,
        checkSecrets,
        checkStore,
        checkTrust,
        checkWorktree,
      } = await import('./checks.ts');
      const { forge } = request;
      const snapshot = await forge.registry.refresh();
      if (api !== undefined) return { findings: await checkConnections(request, api) };
      const [secrets, ...probed] = await Promise.all([
        checkSecrets(snapshot, forge),
        checkConnections(request),
        checkPort(snapshot, forge),
        checkStore(forge),
      ]);
      const moved = (await movedNotices(forge)).map(
        ({ message, fix }) => ({ subject: 'trust', status: 'warning', message, fix }) as const,
      );
      const read = [
        checkConfig(snapshot),
        checkProfile(snapshot),
        moved,
        await checkTrust(snapshot, forge),
        checkWorktree(forge),
        secrets,
        checkEnvFile(forge),
      ];
      return { findings: [...read, ...probed].flat() };
    },
  },
};
