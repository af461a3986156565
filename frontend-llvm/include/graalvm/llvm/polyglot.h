/* Other languages' values in C and C++, with the names and meanings that they have in GraalVM. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef POLYGLOT_STRICT_MODE
typedef struct __polyglot_value *polyglot_value;
#define __POLYGLOT_INPUT polyglot_value
#else
typedef void *polyglot_value;
#define __POLYGLOT_INPUT const void *
#endif

typedef struct __polyglot_typeid *polyglot_typeid;

#define POLYGLOT_WCHAR_ENCODING "UTF-32LE"

/* The context's shared names, and other languages' code. A missing name gives NULL. */
polyglot_value polyglot_import(const char *name);
void polyglot_export(const char *name, ...);
polyglot_value polyglot_eval(const char *language, const char *code);
polyglot_value polyglot_eval_file(const char *language, const char *path);
polyglot_value polyglot_java_type(const char *name);

/* The named arguments of the calling function. */
polyglot_value polyglot_get_arg(int index);
int polyglot_get_arg_count(void);

/* Each of these is false for a native pointer. */
bool polyglot_is_value(__POLYGLOT_INPUT value);
bool polyglot_is_null(__POLYGLOT_INPUT value);
bool polyglot_is_number(__POLYGLOT_INPUT value);
bool polyglot_is_boolean(__POLYGLOT_INPUT value);
bool polyglot_is_string(__POLYGLOT_INPUT value);
bool polyglot_fits_in_i8(__POLYGLOT_INPUT value);
bool polyglot_fits_in_i16(__POLYGLOT_INPUT value);
bool polyglot_fits_in_i32(__POLYGLOT_INPUT value);
bool polyglot_fits_in_i64(__POLYGLOT_INPUT value);
bool polyglot_fits_in_float(__POLYGLOT_INPUT value);
bool polyglot_fits_in_double(__POLYGLOT_INPUT value);
bool polyglot_can_execute(__POLYGLOT_INPUT value);
bool polyglot_can_instantiate(__POLYGLOT_INPUT value);
bool polyglot_has_members(__POLYGLOT_INPUT value);
bool polyglot_has_array_elements(__POLYGLOT_INPUT value);

/* To call a function, cast it to a function pointer. */
polyglot_value polyglot_invoke(polyglot_value object, const char *name, ...);
polyglot_value polyglot_new_instance(__POLYGLOT_INPUT constructor, ...);

bool polyglot_has_member(__POLYGLOT_INPUT object, const char *name);
polyglot_value polyglot_get_member(__POLYGLOT_INPUT object, const char *name);
void polyglot_put_member(polyglot_value object, const char *name, ...);
bool polyglot_remove_member(polyglot_value object, const char *name);

uint64_t polyglot_get_array_size(__POLYGLOT_INPUT array);
polyglot_value polyglot_get_array_element(__POLYGLOT_INPUT array, int index);
void polyglot_set_array_element(polyglot_value array, int index, ...);
bool polyglot_remove_array_element(polyglot_value array, int index);

uint64_t polyglot_get_string_size(__POLYGLOT_INPUT string);
/* Gives the bytes stored, without the terminator, which is left out if there is no room for it. */
uint64_t polyglot_as_string(__POLYGLOT_INPUT string, void *buffer, uint64_t size, const char *charset);
polyglot_value polyglot_from_string(const void *text, const char *charset);
polyglot_value polyglot_from_string_n(const void *text, uint64_t size, const char *charset);

/* Views in both directions. Nothing is copied. Types are learnt from debug info, so use -g. */
polyglot_typeid polyglot_array_typeid(polyglot_typeid element, uint64_t length);
void *polyglot_as_typed(polyglot_value value, polyglot_typeid type);
polyglot_value polyglot_from_typed(void *pointer, polyglot_typeid type);
polyglot_typeid __polyglot_as_typeid(void *address_of_pointer);

#define __POLYGLOT_FUNCTION __attribute__((unused)) static inline

#define __POLYGLOT_DECLARE_GENERIC_ARRAY(type, name) \
    __POLYGLOT_FUNCTION polyglot_typeid polyglot_##name##_typeid(void) { \
        static type *__polyglot_sample; \
        return __polyglot_as_typeid((void *)&__polyglot_sample); \
    } \
    __POLYGLOT_FUNCTION type *polyglot_as_##name##_array(polyglot_value value) { \
        return (type *)polyglot_as_typed(value, polyglot_array_typeid(polyglot_##name##_typeid(), 0)); \
    } \
    __POLYGLOT_FUNCTION polyglot_value polyglot_from_##name##_array(type *first, uint64_t length) { \
        return polyglot_from_typed(first, polyglot_array_typeid(polyglot_##name##_typeid(), length)); \
    }

#define __POLYGLOT_DECLARE_GENERIC_TYPE(type, name) \
    __POLYGLOT_DECLARE_GENERIC_ARRAY(type, name) \
    __POLYGLOT_FUNCTION type *polyglot_as_##name(polyglot_value value) { \
        return (type *)polyglot_as_typed(value, polyglot_##name##_typeid()); \
    } \
    __POLYGLOT_FUNCTION polyglot_value polyglot_from_##name(type *pointer) { \
        return polyglot_from_typed(pointer, polyglot_##name##_typeid()); \
    }

#define POLYGLOT_DECLARE_STRUCT(name) __POLYGLOT_DECLARE_GENERIC_TYPE(struct name, name)
#define POLYGLOT_DECLARE_TYPE(name) __POLYGLOT_DECLARE_GENERIC_TYPE(name, name)

#define __POLYGLOT_DECLARE_PRIMITIVE(type, name) \
    type polyglot_as_##name(__POLYGLOT_INPUT value); \
    polyglot_value polyglot_from_##name(type value); \
    __POLYGLOT_DECLARE_GENERIC_ARRAY(type, name)

__POLYGLOT_DECLARE_PRIMITIVE(bool, boolean)
__POLYGLOT_DECLARE_PRIMITIVE(int8_t, i8)
__POLYGLOT_DECLARE_PRIMITIVE(int16_t, i16)
__POLYGLOT_DECLARE_PRIMITIVE(int32_t, i32)
__POLYGLOT_DECLARE_PRIMITIVE(int64_t, i64)
__POLYGLOT_DECLARE_PRIMITIVE(float, float)
__POLYGLOT_DECLARE_PRIMITIVE(double, double)

#ifdef __cplusplus
}
#endif
