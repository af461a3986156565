// tinyxml2, by its header and its shared library.
const { tinyxml2: xml } = Polyglot.evalFile("llvm", "/usr/include/tinyxml2.h", { libraries: "libtinyxml2.so" })

const doc = new xml.XMLDocument()
console.log(doc.Parse('<PLAY year="1595"><TITLE>A Dream</TITLE><ACT/></PLAY>') === xml.XML_SUCCESS)
const play = doc.FirstChildElement("PLAY")
console.log(play.FirstChildElement("TITLE").GetText(), play.IntAttribute("year"), play.IntAttribute("none", 7))
console.log(new xml.XMLHandle(doc).FirstChildElement().LastChildElement("ACT").ToElement().Name())

const year = [0]
console.log(play.QueryIntAttribute("year", year), year[0])
const cast = doc.NewElement("CAST")
cast.SetAttribute("size", 21)
cast.SetAttribute("open", true)
cast.SetText(2.5)
play.InsertEndChild(cast)

const printer = new xml.XMLPrinter(null, true)
doc.Print(printer)
console.log(printer.CStr())

const names = []
doc.Accept({ VisitExit: node => (names.push(node.Value()), true) })
console.log(names.join())
