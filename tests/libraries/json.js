// nlohmann's json, which is only headers.
const { json } = Polyglot.evalFile("llvm", "/usr/include/nlohmann/json.hpp").nlohmann

const j = new json()
j["pi"] = 3.141
j["happy"] = true
j["name"] = "Niels"
j["nothing"] = null
j["answer"]["everything"] = 42
j["list"] = [1, 0, 2]
j["object"] = { currency: "USD", value: 42.99 }
console.log(j.dump())

const parsed = json.parse('{"happy": true, "pi": 3.141, "list": [1, 2]}')
console.log(parsed.size(), parsed.contains("pi"), parsed.at("pi")["get<double>"](), parsed.value("missing", 7))
parsed.list.push_back("three")
for (const item of parsed.list) console.log(item.type_name(), String(item))
for (const entry of parsed.items()) console.log(entry.key(), entry.value().dump())
console.log(parsed.list[1]["operator=="](2), new json([["a", 1], ["b", 2]]).dump(2))
console.log(json.from_cbor(json.to_cbor(j))["operator=="](j), json.value_t.array)
try {
    json.parse("{")
} catch (error) {
    console.log(error.message.slice(0, 32))
}
