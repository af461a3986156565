// Compiles 20 schemas, and checks 2,000 records against each.
const { run, rows } = require("../job");
const Ajv = require("ajv");
const records = rows();
run(() => {
  const ajv = new Ajv({ allErrors: true });
  const reports = Array.from({ length: 20 }, (_, version) => {
    const properties = {
      id: { type: "integer", minimum: version },
      name: { type: "string", pattern: "^[a-z-]+/[a-z0-9.+-]+$", maxLength: 50 + version },
      source: { enum: ["iana", "apache", "nginx"] },
      compressible: { type: "boolean" },
      extensions: { type: "array", uniqueItems: true, items: { type: "string", minLength: 2, maxLength: 6 } },
    };
    const check = ajv.compile({ type: "object", properties, required: Object.keys(properties), additionalProperties: false });
    return records.map((record) => (check(record) ? "" : ajv.errorsText(check.errors))).join();
  });
  return reports.join("\n");
});
