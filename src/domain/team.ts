import { ForgeError } from './errors.ts';

export function isLoopback(address: string): boolean {
  return ['localhost', '::1', '[::1]'].includes(address) || /^127(\.\d{1,3}){3}$/.test(address);
}

/** A team gateway's origin, from what a person wrote in `setting`. A key never crosses a network in the clear. */
export function parseGatewayUrl(text: string, setting: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  const fix = 'Give its origin, such as https://forge.example.com.';
  // People paste the address of the page or of the MCP endpoint.
  const isOrigin = url && /^\/((ui|mcp)\/?)?$/.test(url.pathname) && !url.username && !url.password;
  if (!isOrigin || !/^https?:$/.test(url.protocol))
    throw new ForgeError('invalid', `${setting} is not the address of a team gateway.`, { fix });
  if (url.protocol === 'http:' && !isLoopback(url.hostname))
    throw new ForgeError(
      'invalid',
      `${setting} must start with https://, or keys would travel in the clear.`,
      { fix },
    );
  return url.origin;
}

/** Whether an operation of the control API needs no files, and so works on a team's store from any folder. */
export function needsOnlyStore(operation: string): boolean {
  return /^((approvals|questions|grants|keys|profiles)\..*|log|audit|alerts|whoami)$/.test(operation);
}
