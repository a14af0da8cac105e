/* What Tactus can tell about a C++ type, so that the C library can check it against the table's. */
#ifndef TACTUS_TYPE_HPP
#define TACTUS_TYPE_HPP

#include <array>
#include <tactus/status.hpp>
#include <type_traits>

namespace tactus::detail
{

/* A lambda has no assignment, and compilers differ on whether that leaves it trivially copyable. */
template <typename T>
inline constexpr bool is_plain_data = std::is_trivially_copyable_v<T> || (std::is_trivially_copy_constructible_v<T> &&
                                                                          std::is_trivially_destructible_v<T>);

/* A generated header has an overload of tct_type_id_of for each of its structs. */
template <typename T>
using GeneratedId = decltype(tct_type_id_of(static_cast<const T *>(nullptr), static_cast<tct_type_id *>(nullptr)));
template <typename T, typename = void> inline constexpr bool is_generated = false;
template <typename T> inline constexpr bool is_generated<T, std::void_t<GeneratedId<T>>> = true;

/* Returns the fields of a generated type, and only the size of any other. */
template <typename T> constexpr tct_type_id id_of() noexcept
{
    static_assert(is_plain_data<T>, "Tactus copies values as bytes, so the type must be trivially copyable");
    tct_type_id id{};
    if constexpr (is_generated<T>)
        id = tct_type_id_of(static_cast<const T *>(nullptr), &id);
    id.size = sizeof(T); /* which differs for a derived type that adds members */
    return id;
}

template <typename T> struct Shape {
    using Element = T;
    static constexpr size_t length = 0;
};

template <typename T, size_t N> struct Shape<T[N]> {
    using Element = T;
    static constexpr size_t length = N;
};

template <typename T, size_t N> struct Shape<std::array<T, N>> : Shape<T[N]> {
};

/* Returns a number's or an array's type as a table spells it, or "". A table has several names for a byte. */
template <typename T> std::string spelling_of()
{
    using Element = typename Shape<T>::Element;
    const std::string length = Shape<T>::length > 0 ? "[" + std::to_string(Shape<T>::length) + "]" : "";
    const std::string bits = std::to_string(8 * sizeof(Element));
    if (std::is_same_v<Element, bool>)
        return "bool" + length;
    if (std::is_floating_point_v<Element>)
        return "float" + bits + length;
    if (std::is_integral_v<Element> && sizeof(Element) > 1)
        return (std::is_signed_v<Element> ? "int" : "uint") + bits + length;
    return "";
}

/* The type of a parameter's or a command's values. Unlike a channel these always have one, so numbers are checked too.
 */
class ValueType
{
  public:
    template <typename T> static ValueType of()
    {
        return ValueType(id_of<T>(), spelling_of<T>());
    }
    const tct_type_id *id() const noexcept
    {
        return &id_;
    }

  private:
    ValueType(tct_type_id id, const std::string &spelling) : id_(id)
    {
        if (spelling.empty())
            return;
        tct_type *type = nullptr;
        tactus::call(tct_type_resolve, nullptr, spelling.c_str(), nullptr, size_t{0}, &type);
        type_.reset(type);
        id_ = tct_type_identify(type);
    }

    tct_type_id id_;
    std::unique_ptr<tct_type, tct_status (*)(tct_type *)> type_{nullptr, tct_type_free};
};

} // namespace tactus::detail

#endif
