import type { Forge } from '../../core/forge.ts';
import { openedWorkshop } from '../../core/workshop.ts';
import type { Caller } from '../../domain/caller.ts';
import { isNarrowed } from '../../gateway/access.ts';
import type { GatewayTool } from '../../gateway/tool.ts';
import type { ToolProvider } from './provider.ts';
import { withTrustNotice } from './served.ts';

const INSTRUCTIONS =
  "Forge's workshop makes one well-tested tool for the user's API, in eight stages. Begin with forge_start, or take up unfinished work with forge_status. Each returns a guide and the stage's instructions.";

export function workshopProvider(forge: Forge): ToolProvider {
  const { gateway } = forge.pipeline;
  /** Forging writes files and tries any operation, so a narrowed key or a viewer's gets no workshop. */
  async function list(caller: Caller): Promise<GatewayTool[]> {
    if (isNarrowed(caller) || caller.role === 'viewer') return [];
    const forPeople = await Promise.all(
      ['ask_user', 'wait_for_user'].map((name) => forge.catalog.find(name)),
    );
    return [...(await openedWorkshop(forge)).tools, ...forPeople.filter((tool) => tool !== undefined)];
  }
  return {
    name: 'Forge Workshop',
    stopping: forge.pipeline.stopping,
    instructions: () => withTrustNotice(forge, INSTRUCTIONS),
    list,
    async call(name, args, context) {
      const tools = await list(context.caller);
      const tool = tools.find((one) => one.name === name);
      return tool
        ? gateway.callTool(tool, args, context)
        : gateway.unknown(
            name,
            context.caller,
            tools.map((one) => one.name),
          );
    },
    onListChanged: (listener) =>
      forge.store.configs.onChange(() => void forge.registry.refresh().then(listener, listener)),
  };
}
