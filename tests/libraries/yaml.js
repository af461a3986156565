// LibYAML, by its header and its shared library.
const y = Polyglot.evalFile("llvm", "/usr/include/yaml.h", { libraries: "libyaml.so" })

const input = new TextEncoder().encode("name: oak\nsizes: [1, 2]\n")
const [parser, event] = [new y.yaml_parser_t(), new y.yaml_event_t()]
y.yaml_parser_initialize(parser)
y.yaml_parser_set_input_string(parser, input, input.length)

const written = []
const emitter = new y.yaml_emitter_t()
y.yaml_emitter_initialize(emitter)
y.yaml_emitter_set_output(emitter, (_, buffer, size) => (written.push(...Polyglot.view(buffer, size)), 1), null)

for (let isDone = false; !isDone; ) {
    if (!y.yaml_parser_parse(parser, event)) throw new Error(parser.problem)
    if (event.type === y.YAML_SCALAR_EVENT) console.log(event.data.scalar.value.string, event.start_mark.line)
    isDone = event.type === y.YAML_STREAM_END_EVENT
    y.yaml_emitter_emit(emitter, event)
}
y.yaml_parser_delete(parser)
y.yaml_emitter_delete(emitter)
console.log(new TextDecoder().decode(Uint8Array.from(written)).trimEnd())
