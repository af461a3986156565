#pragma once
#warning "<polyglot.h> is the old name of <graalvm/llvm/polyglot.h>"
#include <graalvm/llvm/polyglot.h>
