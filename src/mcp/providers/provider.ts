import type { ToolResult } from '../../domain/call.ts';
import type { Caller } from '../../domain/caller.ts';
import type { JsonObject } from '../../domain/json.ts';
import type { CallContext, GatewayTool } from '../../gateway/tool.ts';

export type ListedTool = Pick<GatewayTool, 'name' | 'description' | 'inputSchema' | 'effect'>;

/** What one MCP endpoint offers, whatever the protocol's revision. */
export interface ToolProvider {
  readonly name: string;
  /** Fires when it begins to refuse calls, because the server stops. */
  readonly stopping?: AbortSignal;
  /** For a client that connects now. */
  instructions(): string;
  list(caller: Caller): Promise<readonly ListedTool[]>;
  /** Never rejects: every failure is a result. */
  call(name: string, args: JsonObject, context: CallContext): Promise<ToolResult>;
  onListChanged(listener: () => void): () => void;
}
