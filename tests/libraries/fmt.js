// {fmt}, by its header alone.
const { fmt } = Polyglot.evalFile("llvm", "/usr/include/fmt/format.h")

console.log(fmt.format("The answer is {}.", 42))
console.log(fmt.format("I'd rather be {1} than {0}.", "right", "happy"))
console.log(fmt.format("{:>8.2f} {:#x} {}", 3.14159, 255n, true), fmt.to_string(1.5))
const buffer = new fmt.memory_buffer()
buffer.push_back("x")
console.log(fmt.to_string(buffer), fmt.formatted_size("{}", 12345))
try {
    fmt.format("{:d}", "text")
} catch (error) {
    console.log(error.message.startsWith("invalid"))
}
