import * as z from 'zod';

/** `server.json` in the state folder: how clients on this machine find the running server. */
export const serverRecordSchema = z.object({
  pid: z.number(),
  url: z.string(),
  instance: z.string(),
  /** A person runs it in a terminal, so no editor may replace it. */
  foreground: z.boolean().optional(),
  /** Decides, but what it grants is confirmed in the editor while one is attached. */
  commandKey: z.string(),
  editorKey: z.string(),
});
export type ServerRecord = z.infer<typeof serverRecordSchema>;
