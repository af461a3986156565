// cJSON, by its header and its shared library.
const c = Polyglot.evalFile("llvm", "/usr/include/cjson/cJSON.h", { libraries: "libcjson.so" })

const monitor = c.cJSON_CreateObject()
c.cJSON_AddStringToObject(monitor, "name", "Awesome 4K")
c.cJSON_AddBoolToObject(monitor, "on", true)
const sizes = c.cJSON_AddArrayToObject(monitor, "sizes")
for (const width of [1280, 1920]) c.cJSON_AddItemToArray(sizes, c.cJSON_CreateNumber(width))
const printed = c.cJSON_PrintUnformatted(monitor)
console.log(printed.string)

const parsed = c.cJSON_Parse(printed.string)
c.cJSON_free(printed)
const list = c.cJSON_GetObjectItemCaseSensitive(parsed, "sizes")
c.cJSON_SetNumberValue(list.child, 640)
for (let item = list.child; item; item = item.next) console.log(item.type === c.cJSON_Number, item.valuedouble)
console.log(c.cJSON_Parse("{]"), c.CJSON_VERSION_MAJOR)
for (const root of [monitor, parsed]) c.cJSON_Delete(root)
