// Writes 2,000 records as YAML, and reads them back.
const { run, rows } = require("../job");
const yaml = require("js-yaml");
const records = rows();
run(() => JSON.stringify(yaml.load(yaml.dump(records))));
