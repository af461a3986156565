// args: first second --third
print(CommandLine.argc, CommandLine.arguments.dropFirst())
