export const MAX_TOOL_FILE_BYTES = 2 * 1024 * 1024;
export const MAX_LOCK_FILE_BYTES = 64 * 1024 * 1024;
export const MAX_SKILL_BYTES = 64 * 1024;
export const MAX_CA_BYTES = 1024 * 1024;
export const MAX_TOOLS = 50_000;

/** Earlier accepted versions of one tool that stay accepted, for switching branches. */
export const MAX_ACCEPTED_VERSIONS = 20;
/** Versions that are no longer in force, and are kept to compare with. */
export const MAX_FORMER_VERSIONS = 10;
export const MAX_TEST_FILE_BYTES = 4_000_000;
