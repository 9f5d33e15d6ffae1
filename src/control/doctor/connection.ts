import { secretsOf } from '../../auth/schemes.ts';
import { textOf, type Execution } from '../../domain/call.ts';
import { apisOf, authsOf, type ApiConfig } from '../../domain/config.ts';
import type { CheckResult } from '../../domain/control/doctor.ts';
import { errorDiagnosticOf } from '../../domain/errors.ts';
import { DEFAULT_API } from '../../domain/operation.ts';
import { leftOutBy } from '../../domain/profile.ts';
import type { Tool } from '../../domain/tool.ts';
import { promotedTools, scan } from '../../drafting/scan.ts';
import { readSpecs, type ApiSpec, type LoadedSpecs } from '../../drafting/specs.ts';
import { actingReads, probesOf, type Probe } from '../../kinds/http/doctor.ts';
import { rateRequests } from '../../kinds/index.ts';
import { isHtml } from '../../openapi/read/recognise.ts';
import type { Snapshot } from '../../registry/registry.ts';
import type { ControlRequest } from '../handler.ts';
import { listed } from './checks.ts';
import { PROBE_RESULT_BYTES, PROBE_TIMEOUT_MS } from './limits.ts';
import {
  isRefusal,
  isSuccess,
  notSignedIn,
  unreachable,
  verdictOf,
  type Attempt,
  type ConnectionVerdict,
} from './verdict.ts';

const subject = 'api';

/** Tries each accepted API with a few reads. Only their status is reported, never a reply. */
export async function checkConnections(request: ControlRequest, only?: string): Promise<CheckResult[]> {
  const { config, acceptedConfig } = request.forge.registry.current;
  const isAsked = ([name]: [string, ApiConfig]): boolean => name === (only ?? name);
  const apis = [...apisOf(config)].filter(isAsked);
  const leftOut = [...apisOf(acceptedConfig)].filter(isAsked).flatMap(([name]): CheckResult[] => {
    const cause = leftOutBy(config, 'API', name);
    return cause ? [{ subject, status: 'skipped', message: `${cause} It was not contacted.` }] : [];
  });
  if (apis.length + leftOut.length === 0)
    return [
      { subject, status: 'skipped', message: 'No accepted settings name an API, so none was contacted.' },
    ];
  request.progress({ message: 'Testing the connection' });
  const results = await Promise.all(
    apis.map(async ([name, api]) => {
      const { apiSpec, warnings } = await specOf(name, api, request);
      const { current } = request.forge.registry;
      const probes = probesOf(name, acceptedRequests(current), current.config.risk, apiSpec);
      const verdict = await tryReads(name, api, probes, request);
      const place = name === DEFAULT_API ? undefined : name;
      return [verdict, ...warnings, ...diagnoseActingReads(name, request.forge.registry.current)].map(
        (one): CheckResult => ({ subject, place, ...one }),
      );
    }),
  );
  return [...results.flat(), ...leftOut];
}

/** A script's request counts as a tool, so that one which acts is never sent as a probe. */
function acceptedRequests(snapshot: Snapshot): Tool[] {
  return [...snapshot.accepted.values()]
    .flatMap(({ versions }) => versions[0]?.tool ?? [])
    .flatMap((tool) => [
      tool,
      ...rateRequests(tool, snapshot).map((one) => ({ ...one.tool, risk: one.risk })),
    ]);
}

async function specOf(
  name: string,
  api: ApiConfig,
  { forge: { registry, upstream } }: ControlRequest,
): Promise<{ apiSpec?: ApiSpec; warnings: ConnectionVerdict[] }> {
  if (api.spec === undefined) return { warnings: [] };
  const { current, root } = registry;
  try {
    const { apis } = await readSpecs({ root, snapshot: current, upstream }, 'accepted', name);
    return { apiSpec: apis[0], warnings: driftIn(current, { apis, diagnostics: [] }) };
  } catch (error) {
    const { code: _code, message, fix = 'Check "spec" in the config.', ...where } = errorDiagnosticOf(error);
    const cause = `The spec cannot be read, which stops scan and draft but no call. ${message}`;
    return { warnings: [{ status: 'warning', ...where, message: cause, fix, remedies: ['connect'] }] };
  }
}

function driftIn(snapshot: Snapshot, apiSpec: LoadedSpecs): ConnectionVerdict[] {
  const breaking = scan(snapshot, apiSpec).drift.filter((drift) => drift.breaking);
  const tools = [...new Set(breaking.map(({ tool }) => tool))];
  if (tools.length === 0) return [];
  const message = `The spec has changed in a way that breaks ${listed(tools)}.`;
  return [
    { status: 'warning', message, fix: '"forge-mcp scan" says how, and "forge-mcp update" revises them.' },
  ];
}

/** Tools that were accepted as reads stay so, until a person says otherwise. */
function diagnoseActingReads(api: string, snapshot: Snapshot): ConnectionVerdict[] {
  const names = actingReads(
    api,
    promotedTools(snapshot).map(({ tool }) => tool),
  );
  if (names.length === 0) return [];
  const message = `Served as a read, though the name or path says that it acts: ${listed(names)}.`;
  const fix =
    'In its "mcpRouting", set "effect" to "write" and raise its "risk"; or to "read", if it only reads.';
  return [{ status: 'warning', message, fix }];
}

async function tryReads(
  name: string,
  api: ApiConfig,
  probes: Probe[],
  { forge, signal }: ControlRequest,
): Promise<ConnectionVerdict> {
  if (api.baseUrl === undefined) {
    const fix = 'Set "baseUrl" in the config.';
    return { status: 'error', message: 'It has no base URL.', fix, remedies: ['baseUrl'] };
  }
  const target = forge.signIns.targets().find(({ key }) => key.kind === 'api' && key.name === name);
  const signIn = target && (await forge.signIns.status(target));
  if (target && signIn && signIn.state !== 'signed-in')
    return notSignedIn(signIn, await forge.signIns.clientOf(target).then(() => undefined, errorDiagnosticOf));
  const names = secretsOf(authsOf(api));
  const values = await Promise.all(names.map((one) => forge.secrets.find(one)));
  const missing = names.filter((_name, index) => values[index] === undefined);
  const hasCredential = (names.length > 0 || signIn !== undefined) && missing.length === 0;

  const timeoutMs = Math.min(api.timeoutMs, PROBE_TIMEOUT_MS);
  const send = (probe: Probe, withCredential: boolean): Promise<Execution> => {
    const sender = { ...api, timeoutMs, auth: withCredential ? api.auth : undefined };
    const options = { api: sender, signIn: target?.key, signal, resultBytes: PROBE_RESULT_BYTES };
    return forge.upstream.call(probe.request(sender), options);
  };

  const attempts: Attempt[] = [];
  for (const probe of probes) {
    const { statusCode: status, content, error, fix } = await send(probe, hasCredential);
    // The probe may have found that the issuer no longer honours the sign-in.
    const latest = status === undefined && target ? await forge.signIns.status(target) : undefined;
    if (latest?.state === 'ended') return notSignedIn(latest);
    if (status === undefined) return unreachable(api, error, fix);
    // A read that anyone may make says nothing about the credential.
    const isGuarded = hasCredential && isSuccess(status) && isRefusal((await send(probe, false)).statusCode);
    const isPage = probe.expectsJson && isHtml(textOf(content));
    attempts.push({ route: probe.route, status, isGuarded, isPage });
    // A login that is refused again and again may be locked.
    if (isGuarded || status === 401 || (!hasCredential && isSuccess(status))) break;
  }
  return verdictOf(api, attempts, missing, signIn);
}
