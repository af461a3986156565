/* Counted references to scripts' values, as in GraalVM. */
#pragma once
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

void *_graalvm_llvm_create_handle(void *value);
void *_graalvm_llvm_create_deref_handle(void *value);
void *_graalvm_llvm_resolve_handle(void *handle);
void _graalvm_llvm_release_handle(void *handle);
bool _graalvm_llvm_is_handle(void *pointer);
bool _graalvm_llvm_points_to_handle_space(void *pointer);
void *_graalvm_llvm_resolve_function(void *function);

static inline void *create_handle(void *value) { return _graalvm_llvm_create_handle(value); }
static inline void *create_deref_handle(void *value) { return _graalvm_llvm_create_deref_handle(value); }
static inline void *resolve_handle(void *handle) { return _graalvm_llvm_resolve_handle(handle); }
static inline void release_handle(void *handle) { _graalvm_llvm_release_handle(handle); }
static inline bool is_handle(void *pointer) { return _graalvm_llvm_is_handle(pointer); }
static inline bool points_to_handle_space(void *pointer) { return _graalvm_llvm_points_to_handle_space(pointer); }
static inline void *resolve_function(void *function) { return _graalvm_llvm_resolve_function(function); }

#ifdef __cplusplus
}
#endif
