// Prints the errors that Khronos' validator finds in a file, as JSON.
import { readFileSync } from "node:fs";
import validator from "gltf-validator";

const report = await validator.validateBytes(new Uint8Array(readFileSync(process.argv[2])), { maxIssues: 0 });
console.log(JSON.stringify(report.issues.messages.filter((message) => message.severity === 0)));
