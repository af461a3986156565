/* Hints with which Perigord specialises an interpreter to the program that it runs.
 *
 * They do something only if PERIGORD is defined, as it is when `perigord` compiles a source file.
 * In any other build they compile to nothing. */
#ifndef PERIGORD_HINTS_H
#define PERIGORD_HINTS_H

#ifdef PERIGORD

#ifdef __cplusplus
extern "C" {
#endif
/* The optimiser must not copy these into the paths that lead to them, nor merge two of them. */
#define PERIGORD_HINT_ __attribute__((nothrow, nomerge, convergent))
PERIGORD_HINT_ const void *__perigord_specialise(const void *, __SIZE_TYPE__);
PERIGORD_HINT_ __UINTPTR_TYPE__ __perigord_constant(__UINTPTR_TYPE__, __SIZE_TYPE__);
PERIGORD_HINT_ void __perigord_registers(const void *, __SIZE_TYPE__);
PERIGORD_HINT_ void __perigord_freeze(const void *, __SIZE_TYPE__);
PERIGORD_HINT_ void __perigord_thaw(const void *, __SIZE_TYPE__);
#ifdef __cplusplus
}
#endif

/* Gives `pc`, the address of the instruction or node that is about to run. What follows, up to the next such
 * hint, is profiled and compiled for each hot address. */
#define perigord_specialise(pc) ((__typeof__((pc) + 0))__perigord_specialise((pc), 0))

/* Gives `value`, an integer or a pointer. Where it has always been the same, a guard makes it a constant. */
#define perigord_constant(value) ((__typeof__((value) + 0))__perigord_constant((__UINTPTR_TYPE__)(value), 0))

/* These bytes are the guest's registers, until the next perigord_specialise. */
#define perigord_registers(start, bytes) __perigord_registers((start), (bytes))

/* These bytes are neither changed nor freed until they are thawed. Only this hint can be false. */
#define perigord_freeze(start, bytes) __perigord_freeze((start), (bytes))

/* Thaws all that was frozen together with any of these bytes, and drops the code that was made from it. */
#define perigord_thaw(start, bytes) __perigord_thaw((start), (bytes))

#else

#define perigord_specialise(pc) (pc)
#define perigord_constant(value) (value)
#define perigord_registers(start, bytes) ((void)0)
#define perigord_freeze(start, bytes) ((void)0)
#define perigord_thaw(start, bytes) ((void)0)

#endif
#endif
