// pugixml, by its header and its shared library.
const { pugi } = Polyglot.evalFile("llvm", "/usr/include/pugixml.hpp", { libraries: "libpugixml.so" })

const doc = new pugi.xml_document()
const result = doc.load_string('<Profile><Tools><Tool Filename="jam" Timeout="5"/><Tool Filename="cl" Timeout="0"/></Tools></Profile>')
console.log(result.description())
for (const tool of doc.child("Profile").child("Tools").children("Tool")) {
    console.log(tool.attribute("Filename").value(), tool.attribute("Timeout").as_int())
}
for (const found of doc.select_nodes("/Profile/Tools/Tool[@Timeout > 0]")) {
    console.log(found.node().attribute("Filename").value())
}
const note = doc.document_element().append_child("Note")
note.append_attribute("size").set_value(1.5)
note.text().set("hello")
let printed = ""
note.print({ write: (data, size) => (printed += new TextDecoder().decode(Polyglot.view(data, size))) }, "", pugi.format_raw)
console.log(printed)
