// Makes 20 schemas, and checks 2,000 records against each.
const { run, rows } = require("../job");
const { z } = require("zod");
const records = rows();
run(() => {
  const reports = Array.from({ length: 20 }, (_, version) => {
    const schema = z.strictObject({
      id: z.number().int().min(version),
      name: z.string().regex(/^[a-z-]+\/[a-z0-9.+-]+$/).max(50 + version),
      source: z.enum(["iana", "apache", "nginx"]),
      compressible: z.boolean(),
      extensions: z.array(z.string().min(2).max(6)),
    });
    return records.map((record) => schema.safeParse(record).error?.issues.map((it) => it.message)).join();
  });
  return reports.join("\n");
});
