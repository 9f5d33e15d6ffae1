/** The pause that a `Retry-After` header asks for, in seconds or with a date. A date that has passed asks for none. */
export function retryAfterMs(header = ''): number | undefined {
  const isSeconds = /^\s*\d+(\.\d+)?\s*$/.test(header);
  const milliseconds = isSeconds ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(milliseconds) ? undefined : Math.max(milliseconds, 0);
}
