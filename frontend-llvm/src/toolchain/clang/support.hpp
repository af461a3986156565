// What the thunks of a C++ library are written with. It follows the library's own source.

#include <iterator>
#include <map>
#include <new>
#include <optional>
#include <sstream>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace __perigord {

// Orders the ways to make a call: the highest that compiles is taken.
template <int N> struct Rank : Rank<N - 1> {};
template <> struct Rank<0> {};

template <class T> constexpr bool is_object = std::is_class_v<T> && !std::is_same_v<T, std::string>;

// Scripts copy all but objects, and a thunk does that while the call's temporaries are alive.
// A reference to a bit is an object, and so would always be true.
template <class R, class Value = std::decay_t<R>>
using Result = std::conditional_t<std::is_same_v<Value, std::vector<bool>::reference>, bool,
                                  std::conditional_t<std::is_lvalue_reference_v<R> && is_object<Value>, R, Value>>;

template <class R> void destroy(void *result) {
    if constexpr (std::is_class_v<R> && std::is_destructible_v<R>) static_cast<R *>(result)->~R();
}

// Makes a template's instance, if that can be done.
template <class T, unsigned long = sizeof(T)> void complete(T *) {}
inline void complete(...) {}

template <class T, class A> T as(A &argument) { return T{argument}; }
template <class A> const A &unchanged(A &argument) { return argument; }
template <class A> std::nullptr_t null(A &) { return nullptr; }
template <class A> std::nullopt_t nothing(A &) { return std::nullopt; }

template <class T> std::string printed(T &object) {
    std::ostringstream stream;
    stream << object;
    return stream.str();
}

struct AnyEnum {
    long value;
    template <class E, std::enable_if_t<std::is_enum_v<E>, int> = 0> operator E() const { return static_cast<E>(value); }
};

struct AnyPointer {
    void *value;
    template <class T> operator T *() const { return static_cast<T *>(value); }
};

// Perigord fills each of these in when it loads a thunk.
template <class... A> double (*__perigord_hook)(void *, A...);

// A script's function, for a template that takes anything that can be called.
struct Script {
    void *function;
    template <class... A> double operator()(A &&...arguments) const {
        return __perigord_hook<Result<A &>...>(function, arguments...);
    }
};

template <class T> struct Mutable { using Type = T; };
template <class K, class V> struct Mutable<std::pair<const K, V>> { using Type = std::pair<K, V>; };
template <class C> using Items = std::vector<typename Mutable<typename C::value_type>::Type>;

template <class C> struct Cursor {
    decltype(std::declval<C &>().begin()) at;
    decltype(std::declval<C &>().end()) end;
    bool has_begun;

    bool step() {
        if (std::exchange(has_begun, true)) ++at;
        return at != end;
    }
};

} // namespace __perigord
