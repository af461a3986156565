//! A polyglot runtime that runs LLVM bitcode and JavaScript on one tiered JIT compiler.
