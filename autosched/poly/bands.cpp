#include "autosched/poly/bands.h"

#include <isl/aff.h>
#include <isl/map.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>
#include <isl/val.h>

#include <algorithm>
#include <optional>
#include <string>

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Part;

/// A steeper skew leaves tiles that are mostly edge.
constexpr int max_skew = 16;

struct Row {
  std::vector<int64_t> coefficients;  // By axis.
  bool is_coincident = false;
};

/// The distance vectors of all dependences, at any sizes, as a set with a dimension for each axis.
isl_set* distances_of(const schedule::Knot& knot, schedule::IndexSets& sets) {
  const auto variable = [](size_t axis) { return subscript_of(Part::Overwriter, axis); };
  const auto is_distance = [&](Variable v) {
    return v >= variable(0) && v < variable(knot.axes.size());
  };
  Set all = sets.solver().nothing();
  for (const schedule::Dependence& dependence : knot.open) {
    sets.solver().start_query();
    Set pairs = dependence.pairs;
    for (size_t a = 0; a < knot.axes.size(); ++a) {
      pairs = pairs & sets.subscript(Part::Overwriter, a)
                          .equals(distance_along(knot.axes[a], dependence, sets));
    }
    all = all | pairs.projected(is_distance);
  }
  isl_set* set = isl_set_from_params(all.copy());
  for (size_t a = 0; a < knot.axes.size() && set != nullptr; ++a) {
    int position = 0;
    while (variable_named(isl_set_get_dim_name(set, isl_dim_param, position)) != variable(a)) {
      ++position;
    }
    set = isl_set_move_dims(set, isl_dim_set, a, isl_dim_param, position, 1);
  }
  return set;
}

/// The knot as one statement over all integer points, each of which has every dependence.
isl_schedule* schedule_for(isl_set* distances) {
  isl_ctx* context = isl_set_get_ctx(distances);
  isl_options_set_schedule_outer_coincidence(context, 0);
  isl_options_set_schedule_max_coefficient(context, max_skew);
  isl_set* same = isl_set_universe(isl_set_get_space(distances));
  for (int a = 0; a < isl_set_dim(same, isl_dim_set); ++a) {
    same = isl_set_fix_si(same, isl_dim_set, a, 0);
  }
  isl_set* domain = isl_set_universe(isl_set_get_space(distances));
  isl_union_map* needs = isl_union_map_from_map(
      isl_set_translation(isl_set_remove_divs(isl_set_subtract(distances, same))));
  isl_schedule_constraints* constraints =
      isl_schedule_constraints_on_domain(isl_union_set_from_set(domain));
  constraints = isl_schedule_constraints_set_validity(constraints, isl_union_map_copy(needs));
  constraints = isl_schedule_constraints_set_coincidence(constraints, isl_union_map_copy(needs));
  constraints = isl_schedule_constraints_set_proximity(constraints, needs);
  return isl_schedule_constraints_compute_schedule(constraints);
}

std::vector<Row> rows_of(isl_schedule_node* band, size_t axes) {
  std::vector<Row> rows;
  isl_pw_multi_aff* pieces =
      isl_union_pw_multi_aff_as_pw_multi_aff(isl_union_pw_multi_aff_from_multi_union_pw_aff(
          isl_schedule_node_band_get_partial_schedule(band)));
  isl_multi_aff* matrix = isl_pw_multi_aff_as_multi_aff(pieces);
  const bool is_permutable = isl_schedule_node_band_get_permutable(band) == isl_bool_true;
  const int count = matrix == nullptr ? 0
                    : is_permutable   ? isl_schedule_node_band_n_member(band)
                                      : 1;
  for (int r = 0; r < count; ++r) {
    Row& row = rows.emplace_back();
    row.is_coincident = isl_schedule_node_band_member_get_coincident(band, r) == isl_bool_true;
    isl_aff* function = isl_multi_aff_get_at(matrix, r);
    for (size_t a = 0; a < axes; ++a) {
      isl_val* coefficient = isl_aff_get_coefficient_val(function, isl_dim_in, static_cast<int>(a));
      row.coefficients.push_back(isl_val_get_num_si(coefficient));
      isl_val_free(coefficient);
    }
    isl_aff_free(function);
  }
  isl_multi_aff_free(matrix);
  return rows;
}

std::vector<Row> outermost_rows(const schedule::Knot& knot, schedule::IndexSets& sets) {
  isl_set* distances = distances_of(knot, sets);
  if (distances == nullptr) {
    return {};
  }
  sets.solver().start_query();
  isl_schedule* tree = schedule_for(distances);
  isl_schedule_node* node = isl_schedule_node_child(isl_schedule_get_root(tree), 0);
  std::vector<Row> rows;
  if (isl_schedule_node_get_type(node) == isl_schedule_node_band) {
    rows = rows_of(node, knot.axes.size());
  }
  isl_schedule_node_free(node);
  isl_schedule_free(tree);
  return rows;
}

/// The one axis that a row brings in, beside those that earlier rows did.
std::optional<size_t> new_axis_of(const Row& row, const std::vector<size_t>& known) {
  std::optional<size_t> found;
  for (size_t a = 0; a < row.coefficients.size(); ++a) {
    if (row.coefficients[a] == 0 || std::ranges::count(known, a) > 0) {
      continue;
    }
    if (found || std::abs(row.coefficients[a]) != 1) {
      return std::nullopt;
    }
    found = a;
  }
  return found;
}

}  // namespace

std::vector<BandLoop> outermost_band(const schedule::Knot& knot, const schedule::Stage& leader,
                                     schedule::IndexSets& sets) {
  std::vector<Row> rows = outermost_rows(knot, sets);
  // The rows of a band may come in any order, and the plainest have to be first.
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Row& row) { return std::ranges::count(row.coefficients, 0); });
  std::vector<BandLoop> band;
  std::vector<size_t> axes;
  for (const Row& row : rows) {
    const std::optional<size_t> axis = new_axis_of(row, axes);
    if (!axis) {
      break;
    }
    BandLoop loop{knot.axes[*axis].at(&leader).dimension,
                  static_cast<int>(row.coefficients[*axis]),
                  {},
                  row.is_coincident};
    for (size_t earlier = 0; earlier < band.size(); ++earlier) {
      loop.skews.push_back(row.coefficients[axes[earlier]] * band[earlier].direction);
    }
    band.push_back(std::move(loop));
    axes.push_back(*axis);
  }
  return band;
}

}  // namespace weft::autosched
