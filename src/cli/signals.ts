import { ForgeError } from '../domain/errors.ts';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK'] as const;

/** Aborts at the first request to stop. A second one ends the process as usual. */
export function stopController(): AbortController {
  const controller = new AbortController();
  const stop = (): void => {
    for (const signal of STOP_SIGNALS) process.off(signal, stop);
    controller.abort();
  };
  for (const signal of STOP_SIGNALS) process.on(signal, stop);
  return controller;
}

export function whenAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener('abort', () => resolve(), { once: true });
  });
}

export function cancelledCall(): ForgeError {
  return new ForgeError('unavailable', 'The call was cancelled.', {
    fix: 'Run "forge-mcp log" to see whether it was already sent.',
  });
}
