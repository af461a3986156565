// Writes 2,000 records as YAML, and reads them back.
const { run, rows } = require("../job");
const yaml = require("yaml");
const records = rows();
run(() => JSON.stringify(yaml.parse(yaml.stringify(records))));
