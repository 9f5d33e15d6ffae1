/** How many copies of Forge the launcher falls back on. */
export const REMEMBERED_INSTALLS = 5;

/** Clients put the server's name before each tool's, and cut the two at 64 characters. */
export const LONGEST_WORKSPACE_LABEL = 16;
