import { once } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import type { Forge } from '../../core/forge.ts';
import { inspectTool } from '../../core/inspect-tool.ts';
import { apisOf } from '../../domain/config.ts';
import type { CheckResult } from '../../domain/control/doctor.ts';
import { errorDiagnosticOf, messageOf, systemCodeOf } from '../../domain/errors.ts';
import { missingProfile, underProfile } from '../../domain/profile.ts';
import { isOrdinaryWord } from '../../domain/secrets.ts';
import { count } from '../../domain/text.ts';
import type { Snapshot } from '../../registry/registry.ts';
import { secretNamesOf } from '../../trust/exposure.ts';
import { missingConfig } from '../../trust/promote.ts';
import { reviewChanges } from '../../trust/review.ts';
import { unreadFiles, whyApart } from '../../trust/worktree.ts';
import { EnvFile } from '../../workspace/env-file.ts';
import { isGitIgnored } from '../../workspace/git-ignore.ts';
import { CONFIG_FILE, ENV_FILE, isInside, LOCAL_CONFIG_FILE } from '../../workspace/layout.ts';
import { repositoryOf } from '../../workspace/repository.ts';
import { readServerRecord } from '../../workspace/state-files.ts';
import { LISTED } from './limits.ts';

export function listed(names: readonly string[]): string {
  const rest = names.length > LISTED ? ` and ${names.length - LISTED} more` : '';
  return names.slice(0, LISTED).join(', ') + rest;
}

export function checkConfig({ files: { config, configError, diagnostics, tools } }: Snapshot): CheckResult[] {
  const subject = 'config';
  if (!config && !configError) {
    const { message, fix } = missingConfig().diagnostic;
    return [{ subject, status: 'error', message, fix, remedies: ['connect'] }];
  }
  const results = diagnostics.slice(0, LISTED).map(({ severity, ...diagnostic }): CheckResult => {
    return {
      subject,
      status: severity,
      ...diagnostic,
      fix: diagnostic.fix ?? 'Fix the file.',
      remedies: ['open'],
    };
  });
  if (diagnostics.length > LISTED) {
    const message = `${count(diagnostics.length - LISTED, 'more file')} cannot be read.`;
    results.push({ subject, status: 'error', message, fix: '"forge-mcp check" lists them.' });
  }
  if (config && apisOf(config).size + Object.keys(config.servers).length === 0) {
    const fix = 'Add one with "forge-mcp init <spec>".';
    results.push({ subject, status: 'warning', message: 'It names no API.', fix, remedies: ['connect'] });
  }
  const message = `${CONFIG_FILE} and ${count(tools.length, 'tool file')} can be read.`;
  return results.length > 0 ? results : [{ subject, status: 'ok', message }];
}

export function checkProfile({ config, profile }: Snapshot): CheckResult[] {
  const subject = 'config';
  if (config.profile === undefined) return [];
  if (!config.isProfileMissing)
    return [{ subject, status: 'ok', message: `The profile in use is ${profile}.` }];
  const { message, fix } = missingProfile(profile).diagnostic;
  return [{ subject, status: 'error', message, fix }];
}

export async function checkTrust(snapshot: Snapshot, { registry }: Forge): Promise<CheckResult> {
  const subject = 'trust';
  // A file that cannot be read is reported by the config check: there is nothing to trust in it.
  const changes = (await reviewChanges(snapshot, inspectTool, registry.publishes)).filter(
    ({ after, problem }) => after !== '' || problem === undefined,
  );
  if (changes.length === 0) return { subject, status: 'ok', message: 'Nothing waits for your trust.' };
  const undoing = changes.some(({ restorable }) => restorable) ? ', or undo it with "forge-mcp restore"' : '';
  return {
    subject,
    status: 'error',
    message: `Waiting for your trust: ${listed(changes.map(({ name }) => name))}.`,
    fix: `Review that with "forge-mcp trust"${undoing}.`,
    remedies: ['trust'],
  };
}

/** Says nothing in a main checkout. */
export function checkWorktree({ registry, mainRoot, main, env, isReplica }: Forge): CheckResult[] {
  if (isReplica) return [];
  const warnings = [...unreadFiles(registry), ...whyApart(registry, env)].map(
    ({ file, message, fix }): CheckResult => {
      const subject = file === ENV_FILE ? 'secrets' : file === LOCAL_CONFIG_FILE ? 'config' : 'trust';
      return { subject, status: 'warning', message, fix };
    },
  );
  const message = `This is a git worktree. It shares the trust, secrets, local settings and sign-ins of ${mainRoot}.`;
  return main ? [{ subject: 'trust', status: 'ok', message }, ...warnings] : warnings;
}

export async function checkSecrets(
  { files, acceptedConfig, profile }: Snapshot,
  { secrets, mainRoot }: Forge,
): Promise<CheckResult[]> {
  const subject = 'secrets';
  const names = secretNamesOf(underProfile(files.config ?? acceptedConfig, profile));
  if (names.length === 0) return [{ subject, status: 'ok', message: 'The config uses none.' }];
  return Promise.all(
    names.map(async (name): Promise<CheckResult> => {
      try {
        const [used, written] = [await secrets.require(name), new EnvFile(mainRoot).get(name)];
        if (used === (written ?? used)) return checkValue(name, used);
        const message = `${name} comes from the editor or the environment, so the other value in ${ENV_FILE} is not used.`;
        return { subject, status: 'warning', message, fix: 'Remove the one that is out of date.' };
      } catch (error) {
        const { message, fix } = errorDiagnosticOf(error);
        return { subject, status: 'error', message, fix, secrets: [name], remedies: ['secret'] };
      }
    }),
  );
}

function checkValue(name: string, value: string): CheckResult {
  const subject = 'secrets';
  if (!isOrdinaryWord(value)) return { subject, status: 'ok', message: `${name} is set.` };
  const message = `${name} is short or an ordinary word. Results lose that word wherever it stands, which gives it away, and approvals show it.`;
  return { subject, status: 'warning', message, fix: 'Give it a long, random value.' };
}

export function checkEnvFile({ mainRoot: root }: Forge): CheckResult[] {
  const file = join(root, ENV_FILE);
  if (!existsSync(file) || repositoryOf(root) === undefined || isGitIgnored(root, file)) return [];
  const message = `No .gitignore names ${ENV_FILE}, so its secrets could be committed.`;
  return [{ subject: 'secrets', status: 'warning', message, fix: `Add the line ${ENV_FILE} to .gitignore.` }];
}

export async function checkPort({ config: { port } }: Snapshot, forge: Forge): Promise<CheckResult> {
  const subject = 'port';
  const url = forge.isOneShot ? undefined : readServerRecord(forge.stateDir)?.url;
  if (url !== undefined) {
    if (port === 0 || new URL(url).port === String(port))
      return { subject, status: 'ok', message: `The server listens on ${url}.` };
    const message = `The config asks for port ${port}, but the server was started on ${url}.`;
    return {
      subject,
      status: 'warning',
      message,
      fix: 'Restart the server: in the editor, or with "forge-mcp stop".',
      remedies: ['restart'],
    };
  }
  if (port === 0) return { subject, status: 'ok', message: 'No server runs. It will take a free port.' };
  try {
    const probe = createServer().listen(port, '127.0.0.1');
    await once(probe, 'listening');
    await once(probe.close(), 'close');
    return { subject, status: 'ok', message: `No server runs. Its port, ${port}, is free.` };
  } catch (error) {
    const cause = systemCodeOf(error) === 'EADDRINUSE' ? 'another program is using it' : messageOf(error);
    const fix = `Choose another with "port" in ${LOCAL_CONFIG_FILE}, or 0 for any free one, and trust that.`;
    return { subject, status: 'error', message: `Port ${port} cannot be used: ${cause}.`, fix };
  }
}

export async function checkStore({ store, root, stateDir, databaseUrl }: Forge): Promise<CheckResult[]> {
  const subject = 'store';
  const [place, check] =
    databaseUrl === undefined
      ? [stateDir, `check the free space and the permissions of ${stateDir}.`]
      : ['PostgreSQL', 'check that the database at FORGE_DATABASE_URL runs and takes writes.'];
  try {
    await store.ping();
  } catch (error) {
    const problem = errorDiagnosticOf(error);
    return [{ subject, status: 'error', message: problem.message, fix: problem.fix ?? `First ${check}` }];
  }
  const fix = `If this lasts or recurs, ${check}`;
  const warnings = store
    .warnings()
    .map((message): CheckResult => ({ subject, status: 'warning', message, fix }));
  if (isInside(realpathSync.native(root), realpathSync.native(stateDir))) {
    warnings.push({
      subject,
      status: 'warning',
      message: `${stateDir} is inside the workspace, where an agent can read its keys and change what was accepted.`,
      fix: 'Set FORGE_HOME to an absolute folder outside the workspace.',
    });
  }
  return warnings.length > 0 ? warnings : [{ subject, status: 'ok', message: `It is open, in ${place}.` }];
}
