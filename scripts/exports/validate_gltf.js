// Runs Khronos's validator on one file, and fails on an error or a warning.
const fs = require("node:fs");
const validator = require("gltf-validator");

validator.validateBytes(new Uint8Array(fs.readFileSync(process.argv[2]))).then(({ issues }) => {
  const hasPassed = issues.numErrors + issues.numWarnings === 0;
  const counts = `${issues.numErrors} errors, ${issues.numWarnings} warnings`;
  console.log(`${hasPassed ? "ok" : "FAILED"}  gltf-validator ${validator.version()}: ${counts}`);
  if (!hasPassed) {
    console.error(issues.messages.slice(0, 20));
    process.exitCode = 1;
  }
});
