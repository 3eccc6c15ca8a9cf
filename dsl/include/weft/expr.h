// Expressions: sizes and indices, operators, functions and reductions.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <source_location>
#include <string>
#include <type_traits>
#include <vector>

// NOLINTBEGIN(google-explicit-constructor): conversions are what make this read as a language.
namespace weft {

class Element;

namespace detail {

using Where = std::source_location;
struct SymbolData;
struct ExprData;

}  // namespace detail

/// Anything with a name. A copy stands for the same thing.
class Symbol {
 public:
  const std::string& name() const;
  const std::shared_ptr<const detail::SymbolData>& data() const { return data_; }

 protected:
  explicit Symbol(std::shared_ptr<const detail::SymbolData> data) : data_(std::move(data)) {}

 private:
  std::shared_ptr<const detail::SymbolData> data_;
};

/// An immutable expression. It may be used any number of times, and is then shared, not copied.
class Expr {
 public:
  /// A literal. As in the text, it takes the type of what it meets, whatever its C++ type is.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Expr(Number value, detail::Where where = detail::Where::current())
      : Expr(literal(widen(value), where)) {}
  Expr(const Symbol& symbol, detail::Where where = detail::Where::current());
  Expr(const Element& element, detail::Where where = detail::Where::current());
  explicit Expr(std::shared_ptr<const detail::ExprData> data) : data_(std::move(data)) {}

  // Only a variable can be assigned, so that `input(i) = 0` does not compile.
  Expr(const Expr&) = default;
  Expr& operator=(const Expr&) & = default;

  const detail::ExprData& data() const { return *data_; }

 protected:
  Expr(const Expr& other, detail::Where /*where*/) : Expr(other) {}

 private:
  template <class Number>
  static auto widen(Number value) {
    if constexpr (std::is_same_v<Number, bool>) {
      return value;
    } else if constexpr (std::is_floating_point_v<Number>) {
      return static_cast<double>(value);
    } else {
      return static_cast<std::conditional_t<std::is_signed_v<Number>, int64_t, uint64_t>>(value);
    }
  }

  static Expr literal(bool value, detail::Where where);
  static Expr literal(int64_t value, detail::Where where);
  static Expr literal(uint64_t value, detail::Where where);
  static Expr literal(double value, detail::Where where);

  std::shared_ptr<const detail::ExprData> data_;
};

/// An expression and the place where it is used. An operator cannot have a default argument to
/// learn its place from, but the conversion of its operand can.
class Operand : public Expr {
 public:
  template <std::convertible_to<Expr> Value>
  Operand(const Value& value, detail::Where where = detail::Where::current())
      : Expr(value, where), where_(where) {}

  detail::Where where() const { return where_; }

 private:
  detail::Where where_;
};

/// An extent that is found from the inputs' shapes when the kernel is called.
class Size : public Symbol {
 public:
  explicit Size(const std::string& name, detail::Where where = detail::Where::current());
};

struct Binder;

class Index : public Symbol {
 public:
  explicit Index(const std::string& name, detail::Where where = detail::Where::current());

  /// `k in begin..end`
  Binder in(const Operand& begin, const Operand& end) const;
};

/// An index of a reduction or of a `for` block. A bare one takes the extent of what it indexes.
struct Binder {
  Binder(const Index& index, detail::Where where = detail::Where::current())
      : index(index), where(where) {}

  Index index;
  detail::Where where;
  std::vector<Expr> bounds;  // None, or the beginning and the end.
};

/// `k`, `k.in(0, i)` or `{j, k.in(0, j)}`.
struct Binders {
  Binders(const Index& index, detail::Where where = detail::Where::current())
      : list{Binder(index, where)} {}
  Binders(const Binder& binder) : list{binder} {}
  Binders(std::initializer_list<Binder> binders) : list(binders) {}
  Binders(std::vector<Binder> binders) : list(std::move(binders)) {}

  std::vector<Binder> list;
};

/// A scalar type. Calling it is a cast: `i32(a(i, k))`.
struct Type {
  const char* name;

  Expr operator()(const Operand& value) const;
};

inline constexpr Type boolean{"bool"};
inline constexpr Type i8{"i8"}, i16{"i16"}, i32{"i32"}, i64{"i64"};
inline constexpr Type u8{"u8"}, u16{"u16"}, u32{"u32"}, u64{"u64"};
inline constexpr Type f16{"f16"}, bf16{"bf16"}, f32{"f32"}, f64{"f64"};

/// The same bits as another type of the same width.
Expr bitcast(Type type, const Operand& value);

Expr operator+(const Operand& a, const Operand& b);
Expr operator-(const Operand& a, const Operand& b);
Expr operator*(const Operand& a, const Operand& b);
/// True division, which typed integers do not have.
Expr operator/(const Operand& a, const Operand& b);
/// The text's `//`.
Expr floor_div(const Operand& a, const Operand& b);
/// Takes the sign of the divisor, as in Python.
Expr operator%(const Operand& a, const Operand& b);
Expr operator-(const Operand& a);
/// `a = a + b`, for building a sum in a C++ loop. It updates no tensor.
Expr& operator+=(Expr& a, const Operand& b);

Expr operator&(const Operand& a, const Operand& b);
Expr operator|(const Operand& a, const Operand& b);
Expr operator^(const Operand& a, const Operand& b);
Expr operator~(const Operand& a);
Expr operator<<(const Operand& a, const Operand& b);
Expr operator>>(const Operand& a, const Operand& b);

Expr operator==(const Operand& a, const Operand& b);
Expr operator!=(const Operand& a, const Operand& b);
Expr operator<(const Operand& a, const Operand& b);
Expr operator<=(const Operand& a, const Operand& b);
Expr operator>(const Operand& a, const Operand& b);
Expr operator>=(const Operand& a, const Operand& b);

// The kernel evaluates only the side of these that it needs.
Expr operator&&(const Operand& a, const Operand& b);
Expr operator||(const Operand& a, const Operand& b);
Expr if_then_else(const Operand& condition, const Operand& then, const Operand& otherwise);
Expr operator!(const Operand& a);

Expr abs(const Operand& x);
Expr min(const Operand& a, const Operand& b);
Expr max(const Operand& a, const Operand& b);
Expr clamp(const Operand& x, const Operand& low, const Operand& high);
Expr sqrt(const Operand& x);
Expr rsqrt(const Operand& x);
Expr exp(const Operand& x);
Expr log(const Operand& x);
Expr pow(const Operand& base, const Operand& exponent);
Expr sin(const Operand& x);
Expr cos(const Operand& x);
Expr tanh(const Operand& x);
Expr sigmoid(const Operand& x);
Expr erf(const Operand& x);
Expr floor(const Operand& x);
Expr ceil(const Operand& x);
Expr round(const Operand& x);
/// Whether a sparse input holds this entry: `stored(A(i, j))`.
Expr stored(const Operand& element);

Expr sum(const Binders& over, const Operand& body);
Expr prod(const Binders& over, const Operand& body);
/// The text's `max[k](body)`. It has a name of its own because `max(k, 0)` compares two values.
Expr max_over(const Binders& over, const Operand& body);
Expr min_over(const Binders& over, const Operand& body);
Expr any(const Binders& over, const Operand& body);
Expr all(const Binders& over, const Operand& body);
Expr argmax(const Binders& over, const Operand& body);
Expr argmin(const Binders& over, const Operand& body);
/// The first value of one index at which `condition` holds, or else the end of its range.
Expr until(const Binders& over, const Operand& condition);

}  // namespace weft
// NOLINTEND(google-explicit-constructor)
