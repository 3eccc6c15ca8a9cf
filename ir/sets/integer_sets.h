// Sets and piecewise affine functions over numbered integer variables, on top of ISL.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

struct isl_ctx;
struct isl_pw_aff;
struct isl_set;

namespace weft::ir {

/// Every variable is an ISL parameter, so sets over different variables combine with no ado.
using Variable = size_t;

class Affine;

/// An operation that runs out of budget gives an unknown set, as does any operation on one.
class Set {
 public:
  Set() = default;
  explicit Set(isl_set* owned) : set_(owned) {}
  Set(const Set& other) : set_(other.copy()) {}
  Set(Set&& other) noexcept : set_(std::exchange(other.set_, nullptr)) {}
  Set& operator=(Set other) noexcept {
    std::swap(set_, other.set_);
    return *this;
  }
  ~Set();

  bool is_known() const;
  bool is_surely_empty() const;
  bool is_surely_inhabited() const;
  int pieces() const;
  std::vector<Variable> variables() const;

  Set operator&(const Set& other) const;
  Set operator|(const Set& other) const;
  Set operator-(const Set& other) const;

  /// The values of the variables to `keep` for which the others have some value.
  Set projected(const std::function<bool(Variable)>& keep) const;
  /// With each of `variables` replaced by its like in `others`, of which the set has none.
  Set renamed(const std::vector<Variable>& variables, const std::vector<Variable>& others) const;
  /// A subset: the pieces that say nothing about any variable that `is_barred`.
  Set pieces_without(const std::function<bool(Variable)>& is_barred) const;
  /// The same points, in as few pieces as ISL finds.
  Set coalesced() const;
  /// A superset in one piece.
  Set hull() const;
  std::optional<std::map<Variable, int64_t>> sample() const;

  /// The least or the greatest value of `variable`, as a function of the other variables.
  Affine extreme(Variable variable, bool greatest) const;

  isl_set* copy() const;
  isl_set* get() const { return set_; }

 private:
  isl_set* set_ = nullptr;
};

/// A piecewise quasi-affine function. Where it is not defined, no comparison with it holds.
class Affine {
 public:
  Affine() = default;
  explicit Affine(isl_pw_aff* owned) : function_(owned) {}
  Affine(const Affine& other) : function_(other.copy()) {}
  Affine(Affine&& other) noexcept : function_(std::exchange(other.function_, nullptr)) {}
  Affine& operator=(Affine other) noexcept {
    std::swap(function_, other.function_);
    return *this;
  }
  ~Affine();

  bool is_known() const { return function_ != nullptr; }
  int pieces() const;
  int variable_count() const;
  Set domain() const;
  Affine where(const Set& set) const;
  /// Over all variables. Nothing if it is unbounded, unknown or defined nowhere.
  std::optional<int64_t> greatest() const;

  Affine operator+(const Affine& other) const;
  Affine operator-(const Affine& other) const;
  Affine operator-() const;
  Affine operator*(int64_t factor) const;
  /// `divisor` is not 0.
  Affine floor_divided(int64_t divisor) const;
  Affine min(const Affine& other) const;
  Affine max(const Affine& other) const;
  /// Whichever of two functions with disjoint domains is defined.
  Affine operator|(const Affine& other) const;

  Set operator<(const Affine& other) const;
  Set operator<=(const Affine& other) const;
  Set equals(const Affine& other) const;

  isl_pw_aff* copy() const;

 private:
  isl_pw_aff* function_ = nullptr;
};

/// Outlives its sets and functions, and limits the work that goes into them.
class Solver {
 public:
  Solver();
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  /// Starts a fresh budget. After a few have run out, the budgets are empty.
  void start_query();

  Set everything() const;
  Set nothing() const;
  Affine constant(int64_t value) const;
  Affine variable(Variable variable) const;

 private:
  isl_ctx* context_;
  int exhausted_ = 0;
};

/// The variable that ISL knows by `name`.
Variable variable_named(const char* name);
std::string name_of(Variable variable);

}  // namespace weft::ir
