#include "autosched/statistics/join.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "ir/traverse.h"

namespace weft::autosched {
namespace {

using Dimension = Statistics::Dimension;

/// For a range that only data decides.
constexpr double guessed_extent = 32;
/// Counts stop here, so that their products and quotients are numbers.
constexpr double countless = 1e120;
/// The chains of one length that the search for a bound follows. It misses none for six indices.
constexpr size_t most_chains = 20;

double times(double a, double b) {
  return std::min(a * b, countless);
}

double places_hit(double entries, double places) {
  return places > 0 ? -places * std::expm1(-entries / places) : 0;
}

uint64_t mixed(uint64_t value) {
  value = (value ^ (value >> 31)) * 0x9e3779b97f4a7c15;
  return value ^ (value >> 29);
}

uint64_t identity_of(const Join& join) {
  uint64_t sum = 0;
  for (const Presence& operand : join) {
    sum += mixed(operand.identity);
  }
  return sum;
}

/// The share of the values of `bound` under which the operand has an entry.
double density(const Presence& operand, Indices bound) {
  const Statistics& statistics = operand.statistics;
  double volume = 1;
  double occupied = 1;
  double fibers = 0;
  size_t dropped = 0;
  for (size_t d = 0; d < operand.axes.size(); ++d) {
    const Dimension& dimension = statistics.dimensions[d];
    if ((operand.axes[d] & bound) != 0) {
      volume = times(volume, dimension.extent);
      occupied = times(occupied, dimension.slices.likely);
    } else {
      fibers = dimension.fibers;
      ++dropped;
    }
  }
  const double entries = statistics.entries.likely;
  const double present = dropped == 0                         ? entries
                         : dropped + 1 >= operand.axes.size() ? std::min(occupied, entries)
                         : dropped == 1 && fibers > 0         ? fibers
                                                              : places_hit(entries, occupied);
  return std::min(present / volume, 1.0);
}

/// How uneven the operand is along `index`, if it is only seen through `bound`.
double skew_along(const Presence& operand, Indices index, Indices bound) {
  const size_t d = std::ranges::find(operand.axes, index) - operand.axes.begin();
  const Dimension& dimension = operand.statistics.dimensions[d];
  const bool is_just_there = (operand.indices & bound) == index;
  return is_just_there ? dimension.extent / dimension.slices.likely : dimension.skew;
}

/// Which indices are bound. All operands but `walked` ignore `latest`.
struct View {
  Indices bound = 0;
  Indices latest = 0;
  const Presence* walked = nullptr;

  Indices of(const Presence& operand) const {
    return operand.indices & (&operand == walked ? bound : bound & ~latest);
  }
};

/// Operands that share an index are taken to be full at the same values of it, as the rows and
/// columns of a graph are. That errs towards large results.
double correlation(const Join& join, Indices index, const View& view) {
  double product = 1;
  double greatest = 1;
  for (const Presence& operand : join) {
    if ((view.of(operand) & index) != 0) {
      const double skew = std::max(skew_along(operand, index, view.of(operand)), 1.0);
      product = times(product, skew);
      greatest = std::max(greatest, skew);
    }
  }
  return std::max(product / greatest, 1.0);
}

double points_seen(const Space& space, const Join& join, const View& view) {
  // The volume of a large query, and its densities, may each be out of a double's range.
  double logarithm = 0;
  double factors = 1;
  const auto scale = [&](double factor) {
    factors *= factor;
    if (factors > 1e100 || factors < 1e-100) {
      logarithm += std::log(std::exchange(factors, 1));
    }
  };
  Indices seen = 0;
  Indices shared = 0;
  for (const Presence& operand : join) {
    if (const Indices bound = view.of(operand); bound != 0 || operand.indices == 0) {
      scale(density(operand, bound));
      shared |= seen & bound;
      seen |= bound;
    }
  }
  for (Indices rest = view.bound; rest != 0; rest &= rest - 1) {
    const Indices index = rest & -rest;
    scale(space.volume(index) * ((index & shared) != 0 ? correlation(join, index, view) : 1));
  }
  return std::min(logarithm == 0 ? factors : std::exp(logarithm + std::log(factors)),
                  space.volume(view.bound));
}

/// Each value of `given` goes with at most `count` values of `covered`.
struct Constraint {
  Indices given;
  Indices covered;
  double count;
};

double squares(const Presence& operand, Indices index) {
  const size_t d = std::ranges::find(operand.axes, index) - operand.axes.begin();
  return operand.statistics.dimensions[d].squares;
}

std::vector<Constraint> constraints_of(const Space& space, const Join& join, Indices visible) {
  std::vector<Constraint> constraints;
  for (const Indices index : members(visible)) {
    constraints.push_back({0, index, space.volume(index)});
  }
  for (const Presence& operand : join) {
    const Indices covered = operand.indices & visible;
    constraints.push_back({0, covered, operand.statistics.entries.most});
    for (size_t d = 0; d < operand.axes.size() && operand.axes.size() > 1; ++d) {
      const Dimension& dimension = operand.statistics.dimensions[d];
      constraints.push_back({0, operand.axes[d] & visible, dimension.slices.most});
      constraints.push_back({operand.axes[d], covered, dimension.degree.most});
    }
    for (const Presence* other = join.data(); other != &operand; ++other) {
      for (const Indices shared : members(operand.indices & other->indices)) {
        // Two operands meet at no more points than Cauchy and Schwarz allow.
        if (const double count = std::sqrt(squares(operand, shared) * squares(*other, shared));
            count > 0) {
          constraints.push_back({0, covered | (other->indices & visible), count});
        }
      }
    }
  }
  return constraints;
}

/// At most so many values of `wanted` go with one of `given`.
double cheapest_chain(const std::vector<Constraint>& constraints, Indices given, Indices wanted) {
  using Chain = std::pair<Indices, double>;
  std::vector<std::vector<Chain>> by_size(std::numeric_limits<Indices>::digits + 1);
  by_size[std::popcount(given)].emplace_back(given, 1);
  double best = countless;
  for (std::vector<Chain>& chains : by_size) {
    std::ranges::sort(chains);
    chains.erase(std::ranges::unique(chains, {}, &Chain::first).begin(), chains.end());
    std::ranges::stable_sort(chains, {}, &Chain::second);
    chains.resize(std::min(chains.size(), most_chains));
    for (const auto& [covered, count] : chains) {
      best = is_subset(wanted, covered) ? std::min(best, count) : best;
      for (const Constraint& next : constraints) {
        const double longer = times(count, std::max(next.count, 1.0));
        if (longer < best && is_subset(next.given, covered) && !is_subset(next.covered, covered)) {
          const Indices more = covered | next.covered;
          best = is_subset(wanted, more) ? longer : best;
          by_size[std::popcount(more)].emplace_back(more, longer);
        }
      }
    }
  }
  return best;
}

/// Indices that no operand uses just multiply the count.
double most_points(const Space& space, const Join& join, Indices visible, Indices given,
                   Indices wanted) {
  const Indices sparse = indices_of(join) & visible;
  return times(space.volume(wanted & ~sparse & ~given),
               cheapest_chain(constraints_of(space, join, sparse), given, wanted & sparse));
}

Count limited(double likely, double most) {
  return {std::min(likely, most), most};
}

/// Evenly spread, and with no bound on where.
Presence scattered(const Space& space, Indices indices, double share) {
  Presence presence{.axes = members(indices), .indices = indices};
  const double volume = space.volume(indices);
  const double entries = volume * share;
  presence.statistics.entries = {entries, volume};
  for (const Indices axis : presence.axes) {
    const double extent = space.volume(axis);
    const double slices = std::max(places_hit(entries, extent), 1.0);
    presence.statistics.dimensions.push_back(
        {extent, {slices, extent}, {entries / slices, volume / extent}, extent / slices});
  }
  return presence;
}

}  // namespace

std::vector<Indices> members(Indices set) {
  std::vector<Indices> each;
  for (; set != 0; set &= set - 1) {
    each.push_back(set & -set);
  }
  return each;
}

Indices Space::add(const ir::Symbol& index, double extent) {
  if (of(index) == 0 && extents_.size() < std::numeric_limits<Indices>::digits) {
    extents_.push_back(std::max(extent, 1.0));
    middles_.emplace_back(index, Range{0, extents_.back() - 1}.middle());
  }
  return of(index);
}

Indices Space::add(const ir::Binder& binder) {
  const Range begin = sizes_->range_of(binder.begin, middles_);
  const Range end = sizes_->range_of(binder.end, middles_);
  const bool is_known = begin.first == begin.last && end.first == end.last;
  return add(binder.index, is_known ? end.first - begin.first : guessed_extent);
}

Indices Space::of(const ir::Symbol& index) const {
  const auto found = std::ranges::find(middles_, index, &Scope::value_type::first);
  return found != middles_.end() ? Indices{1} << (found - middles_.begin()) : 0;
}

Indices Space::used_by(const ir::Expr& expr) const {
  Indices used = 0;
  for (const ir::Symbol& variable : ir::free_variables(expr)) {
    used |= of(variable);
  }
  return used;
}

double Space::volume(Indices set) const {
  double product = 1;
  for (; set != 0; set &= set - 1) {
    product = times(product, extents_[std::countr_zero(set)]);
  }
  return product;
}

Presence presence_of(const Space& space, const Statistics& tensor, std::span<const Indices> used,
                     bool are_plain, uint64_t identity) {
  Presence presence{.statistics = {.entries = tensor.entries}};
  Indices all = 0;
  double full = 1;
  for (size_t d = 0; d < used.size(); ++d) {
    if (tensor.dimensions[d].is_full) {
      full *= tensor.dimensions[d].extent;
      continue;
    }
    are_plain = are_plain && std::has_single_bit(used[d]) && (used[d] & all) == 0;
    all |= used[d];
    presence.axes.push_back(used[d]);
    presence.statistics.dimensions.push_back(tensor.dimensions[d]);
  }
  if (!are_plain) {
    presence = scattered(space, all, std::min(tensor.entries.likely / tensor.volume(), 1.0));
  } else if (full > 1) {
    const auto without_full = [&](Count& count) {
      count = {count.likely / full, count.most / full};
    };
    without_full(presence.statistics.entries);
    for (Dimension& dimension : presence.statistics.dimensions) {
      without_full(dimension.degree);
    }
  }
  presence.indices = all;
  presence.identity = identity;
  return presence;
}

void intersect(Join& join, const Join& more) {
  for (const Presence& operand : more) {
    if (std::ranges::count(join, operand.identity, &Presence::identity) == 0) {
      join.push_back(operand);
    }
  }
}

Presence united(const Space& space, const Join& a, const Join& b) {
  const std::vector<Indices> axes = members(indices_of(a) | indices_of(b));
  Presence result = projected(space, a, axes);
  if (identity_of(a) == identity_of(b)) {
    return result;
  }
  const Statistics other = projected(space, b, axes).statistics;
  const auto unite = [](Count& count, const Count& more, double room) {
    count = {count.likely + more.likely - count.likely * (more.likely / room),
             std::min(count.most + more.most, room)};
  };
  Statistics& statistics = result.statistics;
  const double volume = space.volume(result.indices);
  const double weight =
      other.entries.likely / std::max(statistics.entries.likely + other.entries.likely, 1.0);
  unite(statistics.entries, other.entries, volume);
  for (size_t d = 0; d < axes.size(); ++d) {
    Dimension& dimension = statistics.dimensions[d];
    unite(dimension.slices, other.dimensions[d].slices, dimension.extent);
    unite(dimension.degree, other.dimensions[d].degree, std::max(volume / dimension.extent, 1.0));
    dimension.skew = std::lerp(dimension.skew, other.dimensions[d].skew, weight);
    dimension.is_full = false;
  }
  result.identity = mixed(identity_of(a)) + mixed(identity_of(b));
  return result;
}

Indices indices_of(const Join& join) {
  Indices all = 0;
  for (const Presence& operand : join) {
    all |= operand.indices;
  }
  return all;
}

double likely_points(const Space& space, const Join& join, Indices bound) {
  return points_seen(space, join, {bound});
}

double likely_candidates(const Space& space, const Join& join, Indices outer, Indices index) {
  double fewest = countless;
  for (const Presence& operand : join) {
    if ((operand.indices & index) != 0) {
      fewest = std::min(fewest, points_seen(space, join, {outer | index, index, &operand}));
    }
  }
  return fewest;
}

Count points(const Space& space, const Join& join, Indices bound) {
  return limited(likely_points(space, join, bound), most_points(space, join, bound, 0, bound));
}

double likely_entries(const Space& space, const Join& join, Indices kept) {
  const Indices all = indices_of(join) | kept;
  const double candidates = likely_points(space, join, kept);
  return all == kept ? candidates : places_hit(likely_points(space, join, all), candidates);
}

Count entries(const Space& space, const Join& join, Indices kept) {
  return limited(likely_entries(space, join, kept),
                 most_points(space, join, indices_of(join) | kept, 0, kept));
}

Presence projected(const Space& space, const Join& join, std::vector<Indices> axes) {
  Presence result{.axes = std::move(axes)};
  for (const Indices axis : result.axes) {
    result.indices |= axis;
  }
  const Indices sparse = indices_of(join);
  const Indices all = sparse | result.indices;
  const Count total = result.statistics.entries = entries(space, join, result.indices);
  for (const Indices axis : result.axes) {
    Dimension dimension{.extent = space.volume(axis), .is_full = (axis & sparse) == 0};
    const Count slices = entries(space, join, axis);
    dimension.slices = {std::max(std::min(slices.likely, total.likely), 1.0), slices.most};
    dimension.skew = dimension.extent / dimension.slices.likely;
    for (const Presence& operand : join) {
      if ((operand.indices & axis) != 0) {
        dimension.skew = std::max(dimension.skew, skew_along(operand, axis, all));
      }
    }
    const double mean = std::max(total.likely, 1.0) / dimension.extent;
    const double most = most_points(space, join, all, axis, result.indices);
    dimension.skew = std::max(std::min(dimension.skew, most / mean), 1.0);
    dimension.degree = limited(mean * dimension.skew * dimension.skew, most);
    result.statistics.dimensions.push_back(dimension);
  }
  result.identity = all == result.indices && join.size() == 1
                        ? join.front().identity
                        : mixed(identity_of(join) + result.indices);
  return result;
}

}  // namespace weft::autosched
