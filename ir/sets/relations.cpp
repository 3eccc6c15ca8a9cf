#include "ir/sets/relations.h"

#include <isl/id.h>
#include <isl/map.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/union_map.h>

#include <algorithm>
#include <span>
#include <string>

namespace weft::ir {
namespace {

using Variables = std::span<const Variable>;

isl_map* parameters_to_dimensions(isl_map* map, isl_dim_type end, Variables variables,
                                  size_t space) {
  for (size_t i = 0; i < variables.size() && map != nullptr; ++i) {
    const int position =
        isl_map_find_dim_by_name(map, isl_dim_param, name_of(variables[i]).c_str());
    map = position < 0 ? isl_map_add_dims(map, end, 1)
                       : isl_map_move_dims(map, end, i, isl_dim_param, position, 1);
  }
  return isl_map_set_tuple_name(map, end, name_of(space).c_str());
}

isl_map* dimensions_to_parameters(isl_map* map, isl_dim_type end, Variables variables) {
  const int rank = std::max(isl_map_dim(map, end), 0);
  for (int i = 0; i < rank; ++i) {
    map = isl_map_set_dim_name(map, end, i, name_of(variables[i]).c_str());
  }
  return isl_map_move_dims(map, isl_dim_param, 0, end, 0, rank);
}

isl_union_map* to_map(const Edges& edges, const std::vector<size_t>& ranks,
                      const Coordinates& coordinates) {
  isl_union_map* all = isl_union_map_empty_ctx(isl_set_get_ctx(edges.begin()->second.get()));
  for (const auto& [ends, pairs] : edges) {
    const auto [from, to] = ends;
    isl_map* map =
        isl_map_from_range(isl_set_from_params(isl_set_drop_unused_params(pairs.copy())));
    map = parameters_to_dimensions(map, isl_dim_in, Variables(coordinates.from).first(ranks[from]),
                                   from);
    map =
        parameters_to_dimensions(map, isl_dim_out, Variables(coordinates.to).first(ranks[to]), to);
    all = isl_union_map_add_map(all, map);
  }
  return all;
}

Edges to_edges(isl_union_map* all, const Coordinates& coordinates) {
  Edges edges;
  isl_map_list* maps = isl_union_map_get_map_list(all);
  for (int i = 0; i < isl_map_list_size(maps); ++i) {
    isl_map* map = isl_map_list_get_at(maps, i);
    const size_t from = variable_named(isl_map_get_tuple_name(map, isl_dim_in));
    const size_t to = variable_named(isl_map_get_tuple_name(map, isl_dim_out));
    map = dimensions_to_parameters(map, isl_dim_in, coordinates.from);
    map = dimensions_to_parameters(map, isl_dim_out, coordinates.to);
    add_edges(edges, from, to, Set(isl_map_params(map)));
  }
  isl_map_list_free(maps);
  isl_union_map_free(all);
  return edges;
}

bool are_known(const Edges& edges) {
  return std::ranges::all_of(edges, [](const auto& edge) { return edge.second.is_known(); });
}

}  // namespace

void add_edges(Edges& edges, size_t from, size_t to, const Set& pairs) {
  if (pairs.is_surely_empty()) {
    return;
  }
  const auto [place, is_new] = edges.emplace(std::pair(from, to), pairs);
  if (!is_new) {
    place->second = place->second | pairs;
  }
}

Edges followed_by(const Edges& first, const Edges& second, const Coordinates& coordinates) {
  const auto is_kept = [&](Variable variable) {
    return std::ranges::count(coordinates.between, variable) == 0;
  };
  Edges paths;
  for (const auto& [ends, pairs] : first) {
    const Set arriving = pairs.renamed(coordinates.to, coordinates.between);
    for (auto next = second.lower_bound({ends.second, 0});
         next != second.end() && next->first.first == ends.second; ++next) {
      const Set leaving = next->second.renamed(coordinates.from, coordinates.between);
      add_edges(paths, ends.first, next->first.second, (arriving & leaving).projected(is_kept));
    }
  }
  return paths;
}

Paths transitive_closure(const Edges& edges, const std::vector<size_t>& ranks,
                         const Coordinates& coordinates) {
  if (edges.empty() || !are_known(edges)) {
    return {.is_known = edges.empty(), .is_exact = edges.empty()};
  }
  isl_bool is_exact = isl_bool_false;
  // The operations of a closure that does not settle get ever slower, so it has fewer of them.
  isl_ctx* context = isl_set_get_ctx(edges.begin()->second.get());
  const unsigned long budget = isl_ctx_get_max_operations(context);
  isl_ctx_set_max_operations(context, budget / 4 + 1);
  isl_union_map* closure =
      isl_union_map_transitive_closure(to_map(edges, ranks, coordinates), &is_exact);
  isl_ctx_set_max_operations(context, budget);
  Edges paths = to_edges(closure, coordinates);
  const bool is_known = !paths.empty() && are_known(paths);
  return {std::move(paths), is_known, is_known && is_exact == isl_bool_true};
}

}  // namespace weft::ir
