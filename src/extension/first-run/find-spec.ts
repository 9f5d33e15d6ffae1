import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import * as vscode from 'vscode';
import type { Input, Output } from '../../domain/control/operations.ts';
import { describe, errorDiagnosticOf } from '../../domain/errors.ts';
import { compareText } from '../../domain/text.ts';
import { SEARCHED_FILES } from '../limits.ts';
import type { ServedFolder } from '../served-folder.ts';
import { itemOf } from '../ui/pick.ts';
import { withoutLinks } from '../ui/plain-text.ts';
import { hasLikelyName, looksLikeSource, looksLikeSpec } from './sniff.ts';

/** What `init` makes the API from: a spec, a file of requests, or pasted ones. With neither, it has only a base URL. */
export type Origin = Pick<Input<'init'>, 'spec' | 'text' | 'env' | 'from'>;

export interface Found {
  readonly origin: Origin;
  /** Absent without a spec, and for one that needs a credential to be read. */
  readonly inspection?: Output<'inspect'>;
  /** For an API without a spec: the address that was typed. */
  readonly typedUrl?: string;
}

const NOT_THE_PROJECT =
  '**/{node_modules,bower_components,vendor,.git,.venv,venv,site-packages,forge/tools}/**';
const HOW =
  "Choose its spec, a Postman collection, a .http or HAR file, or paste a curl command. Or type a URL: the spec's, a Swagger page's or the service's.";
export const WITHOUT_SPEC = {
  label: 'Continue without a spec',
  icon: 'arrow-right',
  detail: 'An agent adds each operation from its code, or from a curl command.',
};

/**
 * The editor reports a chosen row by its position, maybe in a list that has been replaced since. So no row may
 * change its position: this one, which does not show, keeps the place of what is typed.
 */
const NOTHING_TYPED: vscode.QuickPickItem = { label: '', kind: vscode.QuickPickItemKind.Separator };

/** Asks for the spec until one can be read. The input stays open meanwhile, and says what went wrong. */
export function pickSpec(folder: ServedFolder, api: string): Promise<Found | undefined> {
  const input = vscode.window.createQuickPick<vscode.QuickPickItem & { value?: string }>();
  Object.assign(input, { title: 'Connect your API', prompt: HOW, ignoreFocusOut: true, busy: true });
  input.placeholder = 'http://localhost:8000, or a path';
  let files: string[] = [];
  /** The address at which no spec was found. */
  let bare: string | undefined;

  function list(): void {
    const typed = input.value.trim();
    const isNew = typed !== '' && !files.some((file) => file.includes(typed));
    const spec = withScheme(typed);
    const icon = /^https?:/i.test(spec) ? 'globe' : 'file';
    const row =
      spec === bare
        ? WITHOUT_SPEC
        : isCommand(spec)
          ? { label: 'Import this curl command', icon: 'terminal' }
          : { label: spec, icon };
    input.items = [
      isNew ? { ...itemOf({ value: spec, ...row }), alwaysShow: true } : NOTHING_TYPED,
      ...files.map((file) => itemOf({ value: file, label: file, icon: 'file-code' })),
    ];
  }

  async function search(): Promise<void> {
    files = await findSpecs(folder).catch(() => []);
    input.busy = !input.enabled;
    list();
  }

  async function read(spec: string): Promise<Found | undefined> {
    if (spec === bare) return { origin: {}, typedUrl: spec };
    const origin = isCommand(spec) ? { text: spec } : { spec };
    Object.assign(input, {
      busy: true,
      enabled: false,
      prompt: withoutLinks(`Reading ${origin.spec ?? 'the command'}…`),
    });
    try {
      const inspection = await folder.call('inspect', { ...origin, api });
      return { origin: inspection.imported ? origin : { spec: inspection.spec }, inspection };
    } catch (error) {
      const diagnostic = errorDiagnosticOf(error);
      if (diagnostic.code === 'unauthorized' && URL.canParse(spec)) return { origin };
      // A service that is not running yet can be connected too.
      if (isServiceAddress(spec)) bare = spec;
      list();
      input.selectedItems = [];
      Object.assign(input, { busy: false, enabled: true, prompt: withoutLinks(describe(diagnostic)) });
      return undefined;
    }
  }

  return new Promise<Found | undefined>((resolve) => {
    input.onDidChangeValue(list);
    input.onDidHide(() => resolve(undefined));
    input.onDidAccept(async () => {
      // After a paste, Enter can come before the list has caught up.
      const spec =
        files.find((file) => file === input.selectedItems[0]?.value) ?? withScheme(input.value.trim());
      const found = spec !== '' && input.enabled && (await read(spec));
      if (found) resolve(found);
    });
    input.show();
    void search();
  }).finally(() => input.dispose());
}

/** As opposed to the address of a file, which was meant as a spec. */
export function isServiceAddress(typed: string): boolean {
  return /^https?:/i.test(typed) && URL.canParse(typed) && !/\.(?:json|ya?ml)$/i.test(typed);
}

const isCommand = (typed: string): boolean => /^(?:\$ )?curl(?:\.exe)?\s/.test(typed);

/** People leave the scheme off an address on their own machine. */
function withScheme(typed: string): string {
  return /^(localhost|[\w.-]+:\d+)(\/|$)/i.test(typed) ? `http://${typed}` : typed;
}

/** Relative to the folder, the likeliest first. */
async function findSpecs({ workspace }: ServedFolder): Promise<string[]> {
  const find = (name: string, endings = 'json,yaml,yml'): Thenable<vscode.Uri[]> => {
    const pattern = new vscode.RelativePattern(workspace, `**/${name}.{${endings}}`);
    return vscode.workspace.findFiles(pattern, NOT_THE_PROJECT, SEARCHED_FILES);
  };
  // In a large repository the second search is cut short, and might miss the obvious.
  const uris = (
    await Promise.all([find('*{openapi,swagger,postman}*'), find('*'), find('*', 'http,rest,har,curl,sh')])
  ).flat();
  const [specs, sources]: [string[], string[]] = [[], []];
  const { isLinkedWorktree, repositoryOf } = await import('../../workspace/repository.ts');
  const own = repositoryOf(workspace.uri.fsPath);
  for (const path of new Set(uris.map(({ fsPath }) => fsPath))) {
    // A worktree inside the folder holds another branch's copy.
    const top = repositoryOf(dirname(path));
    if (top !== undefined && top !== own && isLinkedWorktree(realpathSync.native(top))) continue;
    const name = vscode.workspace.asRelativePath(path, false);
    if (/\.(?:json|ya?ml)$/.test(path) && (await looksLikeSpec(path))) specs.push(name);
    else if (await looksLikeSource(path)) sources.push(name);
  }
  const rankOf = (file: string): number => file.split('/').length + (hasLikelyName(file) ? 0 : 100);
  return [specs, sources].flatMap((found) =>
    found.sort((a, b) => rankOf(a) - rankOf(b) || compareText(a, b)),
  );
}
