#include "ir/sets/integer_sets.h"

#include <isl/aff.h>
#include <isl/ctx.h>
#include <isl/id.h>
#include <isl/ilp.h>
#include <isl/options.h>
#include <isl/point.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

#include <algorithm>
#include <cstdlib>
#include <string>

namespace weft::ir {
namespace {

constexpr unsigned long operations_per_query = 200'000;
constexpr int most_exhausted_queries = 16;

isl_val* number(isl_pw_aff* beside, int64_t value) {
  return beside != nullptr ? isl_val_int_from_si(isl_pw_aff_get_ctx(beside), value) : nullptr;
}

Variable variable_at(isl_set* set, int position) {
  return variable_named(isl_set_get_dim_name(set, isl_dim_param, position));
}

}  // namespace

Variable variable_named(const char* name) {
  return std::strtoull(name + 1, nullptr, 10);
}

std::string name_of(Variable variable) {
  return "v" + std::to_string(variable);
}

Set::~Set() {
  isl_set_free(set_);
}

isl_set* Set::copy() const {
  return isl_set_copy(set_);
}

bool Set::is_known() const {
  return set_ != nullptr && isl_ctx_last_error(isl_set_get_ctx(set_)) == isl_error_none;
}

bool Set::is_surely_empty() const {
  return isl_set_is_empty(set_) == isl_bool_true && is_known();
}

bool Set::is_surely_inhabited() const {
  return isl_set_is_empty(set_) == isl_bool_false && is_known();
}

int Set::pieces() const {
  return isl_set_n_basic_set(set_);
}

std::vector<Variable> Set::variables() const {
  std::vector<Variable> variables;
  for (int i = 0; i < isl_set_dim(set_, isl_dim_param); ++i) {
    if (isl_set_involves_dims(set_, isl_dim_param, i, 1) != isl_bool_false) {
      variables.push_back(variable_at(set_, i));
    }
  }
  std::ranges::sort(variables);
  return variables;
}

Set Set::operator&(const Set& other) const {
  return Set(isl_set_intersect(copy(), other.copy()));
}

Set Set::operator|(const Set& other) const {
  return Set(isl_set_coalesce(isl_set_union(copy(), other.copy())));
}

Set Set::operator-(const Set& other) const {
  return Set(isl_set_subtract(copy(), other.copy()));
}

Set Set::projected(const std::function<bool(Variable)>& keep) const {
  isl_set* set = copy();
  for (int i = isl_set_dim(set, isl_dim_param) - 1; i >= 0 && set != nullptr; --i) {
    if (!keep(variable_at(set, i))) {
      set = isl_set_project_out(set, isl_dim_param, i, 1);
    }
  }
  return Set(isl_set_coalesce(set));
}

Set Set::renamed(const std::vector<Variable>& variables,
                 const std::vector<Variable>& others) const {
  isl_set* set = copy();
  const auto position_of = [&](Variable variable) {
    return isl_set_find_dim_by_name(set, isl_dim_param, name_of(variable).c_str());
  };
  for (size_t i = 0; i < std::min(variables.size(), others.size()) && set != nullptr; ++i) {
    if (const int unused = position_of(others[i]); unused >= 0) {
      set = isl_set_project_out(set, isl_dim_param, unused, 1);
    }
    if (const int position = position_of(variables[i]); position >= 0) {
      set = isl_set_set_dim_name(set, isl_dim_param, position, name_of(others[i]).c_str());
    }
  }
  return Set(set);
}

Set Set::pieces_without(const std::function<bool(Variable)>& is_barred) const {
  Set kept(isl_set_empty(isl_set_get_space(set_)));
  isl_basic_set_list* pieces = isl_set_get_basic_set_list(set_);
  for (int i = 0; i < isl_basic_set_list_size(pieces); ++i) {
    const Set piece(isl_set_from_basic_set(isl_basic_set_list_get_at(pieces, i)));
    if (std::ranges::none_of(piece.variables(), is_barred)) {
      kept = Set(isl_set_union(kept.copy(), piece.copy()));
    }
  }
  isl_basic_set_list_free(pieces);
  return kept;
}

Set Set::coalesced() const {
  return Set(isl_set_coalesce(copy()));
}

Set Set::hull() const {
  return Set(isl_set_from_basic_set(isl_set_simple_hull(isl_set_remove_divs(copy()))));
}

std::optional<std::map<Variable, int64_t>> Set::sample() const {
  isl_point* point = isl_set_sample_point(copy());
  std::optional<std::map<Variable, int64_t>> values;
  if (isl_point_is_void(point) == isl_bool_false) {
    values.emplace();
    isl_space* space = isl_point_get_space(point);
    for (int i = 0; i < isl_space_dim(space, isl_dim_param); ++i) {
      isl_val* value = isl_point_get_coordinate_val(point, isl_dim_param, i);
      (*values)[variable_named(isl_space_get_dim_name(space, isl_dim_param, i))] =
          isl_val_get_num_si(value);
      isl_val_free(value);
    }
    isl_space_free(space);
  }
  isl_point_free(point);
  return is_known() ? values : std::nullopt;
}

Affine Set::extreme(Variable variable, bool greatest) const {
  const int position =
      is_known() ? isl_set_find_dim_by_name(set_, isl_dim_param, name_of(variable).c_str()) : -1;
  if (position < 0) {
    return {};
  }
  isl_set* line =
      isl_set_move_dims(isl_set_from_params(copy()), isl_dim_set, 0, isl_dim_param, position, 1);
  isl_pw_aff* bound = greatest ? isl_set_dim_max(line, 0) : isl_set_dim_min(line, 0);
  Affine result(isl_pw_aff_coalesce(bound));
  // ISL gives NaN where there is no bound.
  isl_pw_aff* probe = result.copy();
  const bool is_bounded = isl_pw_aff_involves_nan(probe) == isl_bool_false;
  isl_pw_aff_free(probe);
  return is_bounded ? result : Affine();
}

Affine::~Affine() {
  isl_pw_aff_free(function_);
}

isl_pw_aff* Affine::copy() const {
  return isl_pw_aff_copy(function_);
}

int Affine::pieces() const {
  return isl_pw_aff_n_piece(function_);
}

int Affine::variable_count() const {
  return isl_pw_aff_dim(function_, isl_dim_param);
}

Set Affine::domain() const {
  return Set(isl_pw_aff_domain(copy()));
}

Affine Affine::where(const Set& set) const {
  return Affine(isl_pw_aff_intersect_params(copy(), set.copy()));
}

std::optional<int64_t> Affine::greatest() const {
  // As a set, since ISL refuses to maximize a function that it has given a denominator.
  isl_val* bound = isl_set_dim_max_val(isl_set_from_pw_aff(copy()), 0);
  const bool fits = isl_val_is_int(bound) == isl_bool_true &&
                    isl_val_cmp_si(bound, int64_t{1} << 62) < 0 &&
                    isl_val_cmp_si(bound, -(int64_t{1} << 62)) > 0;
  const auto result = fits ? std::optional<int64_t>(isl_val_get_num_si(bound)) : std::nullopt;
  isl_val_free(bound);
  return result;
}

Affine Affine::operator+(const Affine& other) const {
  return Affine(isl_pw_aff_add(copy(), other.copy()));
}

Affine Affine::operator-(const Affine& other) const {
  return Affine(isl_pw_aff_sub(copy(), other.copy()));
}

Affine Affine::operator-() const {
  return Affine(isl_pw_aff_neg(copy()));
}

Affine Affine::operator*(int64_t factor) const {
  return Affine(isl_pw_aff_scale_val(copy(), number(function_, factor)));
}

Affine Affine::floor_divided(int64_t divisor) const {
  const Affine dividend = divisor < 0 ? -*this : *this;
  return Affine(isl_pw_aff_floor(
      isl_pw_aff_scale_down_val(dividend.copy(), isl_val_abs(number(function_, divisor)))));
}

Affine Affine::min(const Affine& other) const {
  return Affine(isl_pw_aff_min(copy(), other.copy()));
}

Affine Affine::max(const Affine& other) const {
  return Affine(isl_pw_aff_max(copy(), other.copy()));
}

Affine Affine::operator|(const Affine& other) const {
  return Affine(isl_pw_aff_union_add(copy(), other.copy()));
}

Set Affine::operator<(const Affine& other) const {
  return Set(isl_pw_aff_lt_set(copy(), other.copy()));
}

Set Affine::operator<=(const Affine& other) const {
  return Set(isl_pw_aff_le_set(copy(), other.copy()));
}

Set Affine::equals(const Affine& other) const {
  return Set(isl_pw_aff_eq_set(copy(), other.copy()));
}

Solver::Solver() : context_(isl_ctx_alloc()) {
  isl_options_set_on_error(context_, ISL_ON_ERROR_CONTINUE);
  isl_ctx_set_max_operations(context_, operations_per_query);
}

Solver::~Solver() {
  isl_ctx_free(context_);
}

void Solver::start_query() {
  if (isl_ctx_last_error(context_) == isl_error_quota && ++exhausted_ >= most_exhausted_queries) {
    isl_ctx_set_max_operations(context_, 1);
  }
  isl_ctx_reset_error(context_);
  isl_ctx_reset_operations(context_);
}

Set Solver::everything() const {
  return Set(isl_set_universe(isl_space_params_alloc(context_, 0)));
}

Set Solver::nothing() const {
  return Set(isl_set_empty(isl_space_params_alloc(context_, 0)));
}

Affine Solver::constant(int64_t value) const {
  return Affine(
      isl_pw_aff_val_on_domain(everything().copy(), isl_val_int_from_si(context_, value)));
}

Affine Solver::variable(Variable variable) const {
  isl_id* id = isl_id_alloc(context_, name_of(variable).c_str(), nullptr);
  return Affine(isl_pw_aff_param_on_domain_id(everything().copy(), id));
}

}  // namespace weft::ir
