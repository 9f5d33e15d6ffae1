import { apisOf, type ApiConfig } from '../domain/config.ts';
import { diagnosticOf, errorDiagnosticOf, ForgeError, type Diagnostic } from '../domain/errors.ts';
import { BY_AGENT, type Operation, type Route } from '../domain/operation.ts';
import { createDrafter, type Drafter } from '../kinds/http/draft.ts';
import { loadSpec, type Spec } from '../openapi/load.ts';
import { listOperations } from '../openapi/operations.ts';
import { entryKey } from '../openapi/spec.ts';
import type { Snapshot } from '../registry/registry.ts';
import { missingConfig } from '../trust/promote.ts';
import type { Upstream } from '../upstream/client.ts';
import { CONFIG_FILE, isImportedSpec } from '../workspace/layout.ts';

export interface ApiSpec {
  readonly name: string;
  readonly operations: readonly Operation[];
  readonly drafter: Drafter;
  /** The local files that it was read from. */
  readonly files: readonly string[];
  /** It holds only the operations that were imported, so one that it lacks may well exist. */
  readonly isPartial?: boolean;
  /** Whether only an agent's word says that the operation exists. */
  readonly isByAgent?: (route: Route) => boolean;
}

export interface LoadedSpecs {
  readonly apis: readonly ApiSpec[];
  readonly diagnostics: Diagnostic[];
}

interface Sources {
  readonly root: string;
  readonly snapshot: Snapshot;
  readonly upstream: Pick<Upstream, 'download'>;
}

/**
 * Reads each API's spec. One that fails costs only its API, unless all do.
 * `edited` follows the config's file, as `scan` and `draft` do, and still contacts nothing that was not accepted.
 */
export async function readSpecs(
  sources: Sources,
  which: 'accepted' | 'edited',
  only?: string,
): Promise<LoadedSpecs> {
  const { acceptedConfig: accepted, isConfigAccepted, files } = sources.snapshot;
  if (which === 'edited' && files.configError) throw ForgeError.from(files.configError);
  const config = which === 'edited' ? files.config : isConfigAccepted && accepted;
  if (!config) throw files.config ? neverAccepted() : missingConfig();

  const apis: ApiSpec[] = [];
  const diagnostics: Diagnostic[] = [];
  const failures: unknown[] = [];
  let named = 0;
  for (const [name, api] of apisOf(config)) {
    // For an unknown name every API is read, so that the error can suggest the nearest.
    if (only !== undefined && name !== only && apisOf(config).has(only)) continue;
    try {
      const spec = await load(sources, name, api);
      const drafter = createDrafter(spec, { api: name, config: api });
      const isByAgent = (route: Route): boolean =>
        BY_AGENT in (spec.entries.get(entryKey(route))?.operation ?? {});
      const isPartial = isImportedSpec(spec.source);
      apis.push({
        name,
        operations: listOperations(spec, name),
        drafter,
        files: spec.files,
        isPartial,
        isByAgent,
      });
      diagnostics.push(...spec.diagnostics);
    } catch (error) {
      // A spec that is broken or out of reach matters more than one that was never named.
      failures.splice(api.spec === undefined ? failures.length : named++, 0, error);
    }
  }
  if (apis.length === 0 && failures.length > 0) throw failures[0];
  if (apis.length === 0 && Object.keys(config.servers).length === 0) {
    throw new ForgeError('invalid', 'The config names no API.', {
      file: CONFIG_FILE,
      fix: 'Add one with "forge-mcp init <spec>".',
    });
  }
  return { apis, diagnostics: [...failures.map((error) => diagnosticOf(error)), ...diagnostics] };
}

function load(
  { root, snapshot, upstream }: Sources,
  name: string,
  { spec, tls, headers, auth, specAuth }: ApiConfig,
): Promise<Spec> {
  if (spec === undefined) {
    throw new ForgeError('invalid', `The API "${name}" names no spec.`, {
      file: CONFIG_FILE,
      fix: 'Set its "spec" to a path or a URL. If it has none, "forge-mcp init" without a file starts one.',
    });
  }
  const accepted = apisOf(snapshot.acceptedConfig).get(name);
  const mayFetch = !snapshot.isConfigAccepted || accepted?.spec === spec;
  const isHeldBack = !snapshot.isConfigAccepted && (tls ?? headers ?? auth ?? specAuth) !== undefined;
  const loading = loadSpec({
    spec,
    root,
    allowRefs: accepted?.allowRefs,
    download: async (url) => {
      if (mayFetch) return upstream.download(url, accepted);
      throw new ForgeError('forbidden', `The spec's address was not accepted: ${url}.`, {
        file: CONFIG_FILE,
        fix: 'Review the changed settings with "forge-mcp trust".',
      });
    },
  });
  return isHeldBack && /^https?:/i.test(spec) ? loading.catch(explainHeldBack) : loading;
}

/** The usual fix would name a setting that the user has already made. */
function explainHeldBack(error: unknown): never {
  const fix =
    'Until "forge-mcp trust" accepts the settings, it is fetched without their "tls", "headers" and "auth".';
  throw ForgeError.from({ ...errorDiagnosticOf(error), fix });
}

function neverAccepted(): ForgeError {
  return new ForgeError('forbidden', "The workspace's settings have not been accepted yet.", {
    file: CONFIG_FILE,
    fix: 'The user has to review them in Forge first.',
  });
}
