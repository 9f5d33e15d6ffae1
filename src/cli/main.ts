#!/usr/bin/env node
import { giveServerHeadStart } from './bridge/head-start.ts';
import { flush, ignoreClosedPipes } from './output/streams.ts';

const argv = process.argv.slice(2);
giveServerHeadStart(argv, process.env);
const { run } = await import('./run.ts');
ignoreClosedPipes();
const exitCode = await run(argv);
await flush();
process.exit(exitCode);
