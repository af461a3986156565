/* Bytes that scripts and C share, as in GraalVM. Cast a buffer to a pointer to reach its contents. */
#pragma once
#include <graalvm/llvm/polyglot.h>

#ifdef __cplusplus
extern "C" {
#endif

polyglot_value polyglot_from_buffer(void *bytes, uint64_t length);
polyglot_value polyglot_from_const_buffer(const void *bytes, uint64_t length);
bool polyglot_has_buffer_elements(const polyglot_value value);
bool polyglot_is_buffer_writable(const polyglot_value buffer);
uint64_t polyglot_get_buffer_size(const polyglot_value buffer);

#ifdef __cplusplus
}
#endif
