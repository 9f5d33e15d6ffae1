// Loaded into each measured process. It reports on standard error, at SIGUSR2 and when it ends.
const { writeSync } = require('node:fs');

function report() {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const usage = {
    cpuMs: (userCPUTime + systemCPUTime) / 1000,
    megabytes: process.memoryUsage.rss() / 1e6,
    peakMegabytes: (maxRSS * 1024) / 1e6,
  };
  writeSync(2, `\nusage ${JSON.stringify(usage)}\n`);
}

process.on('SIGUSR2', report);
process.on('exit', report);
