#include "schedule/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "ir/limits.h"
#include "ir/print_syntax.h"

namespace weft::schedule {
namespace {

constexpr double greatest_block_side = 32768;

/// How many of `places` are hit by `entries` that fall at random.
double places_hit(double entries, double places) {
  return -places * std::expm1(-entries / places);
}

/// `stated` within its limits, or else `assumed`. The lower limit yields if they cross.
double settled(double stated, double assumed, double least, double greatest) {
  return std::min(std::max(stated > 0 ? stated : assumed, least), greatest);
}

void complete(Statistics::Dimension& dimension, double entries, double volume) {
  const double extent = dimension.extent;
  const double room = volume / extent;
  const double slices = settled(dimension.slices.likely, places_hit(entries, extent),
                                std::max(entries / room, 1.0), std::min(entries, extent));
  const double mean = entries / slices;
  const double degree = settled(dimension.degree.likely, mean + 4 * std::sqrt(mean), mean,
                                std::min(room, entries - slices + 1));
  // Chance alone spreads the slices. One that stands out is taken to be the head of a long tail.
  const double by_chance = 1 + (extent / entries) * (1 - entries / volume);
  const double by_head = 1 + 2 * extent * (degree / entries) * (degree / entries);
  dimension.squares = dimension.skew * entries * entries / extent;
  dimension.skew = settled(dimension.skew, std::max(by_chance, by_head), extent / slices,
                           degree * extent / entries);
  dimension.slices = {slices, dimension.slices.likely > 0 ? slices : std::min(entries, extent)};
  dimension.degree = {degree, dimension.degree.likely > 0 ? degree : std::min(entries, room)};
  dimension.fibers = settled(dimension.fibers, places_hit(entries, room), entries / extent,
                             std::min(entries, room));
}

std::optional<double> number_in(const syntax::Expr& argument) {
  if (argument->kind == syntax::Kind::Real) {
    return argument->real;
  }
  if (argument->kind == syntax::Kind::Integer) {
    return static_cast<double>(argument->magnitude) * (argument->negative ? -1 : 1);
  }
  return std::nullopt;
}

}  // namespace

double Statistics::volume() const {
  double elements = 1;
  for (const Dimension& dimension : dimensions) {
    elements *= dimension.extent;
  }
  return elements;
}

Statistics completed(Statistics known, std::span<const double> shape) {
  known.dimensions.resize(shape.size());
  for (size_t d = 0; d < shape.size(); ++d) {
    known.dimensions[d].extent = std::clamp(shape[d], 1.0, static_cast<double>(ir::max_extent));
  }
  const double volume = known.volume();
  const double entries = std::clamp(known.entries.likely, 1.0, std::min(volume, greatest_count));
  known.entries = {entries, entries};
  for (Statistics::Dimension& dimension : known.dimensions) {
    complete(dimension, entries, volume);
  }
  for (auto& [side, count] : known.blocks) {
    count = std::clamp(count, entries / static_cast<double>(side * side), entries);
  }
  return known;
}

Statistics with_entries(const Statistics& statistics, double entries) {
  const double ratio = entries / std::max(statistics.entries.likely, 1.0);
  Statistics scaled{.entries = {entries, entries}};
  std::vector<double> shape;
  for (const Statistics::Dimension& dimension : statistics.dimensions) {
    shape.push_back(dimension.extent);
    const double degree = dimension.degree.likely * ratio;
    scaled.dimensions.push_back({.degree = {degree, degree}, .skew = dimension.skew});
  }
  return completed(scaled, shape);
}

std::string state_fact(Statistics& statistics, std::string_view word,
                       std::span<const double> numbers) {
  using Dimension = Statistics::Dimension;
  using Field = void (*)(Dimension&, double);
  static const std::map<std::string_view, Field> fields = {
      {"slices", [](Dimension& dimension, double n) { dimension.slices = {n, n}; }},
      {"degrees", [](Dimension& dimension, double n) { dimension.degree = {n, n}; }},
      {"skews", [](Dimension& dimension, double n) { dimension.skew = n; }},
      {"fibers", [](Dimension& dimension, double n) { dimension.fibers = n; }},
  };
  const auto field = fields.find(word);
  if (field == fields.end() && word != "blocks") {
    return "expected `slices`, `degrees`, `skews`, `fibers` or `blocks`";
  }
  if (!std::ranges::all_of(numbers, [](double n) { return n >= 0 && n <= greatest_count; })) {
    return fmt::format("`{}` takes numbers from 0 to 2^62", word);
  }
  const size_t rank = statistics.dimensions.size();
  if (field == fields.end()) {
    if (rank != 2 || numbers.size() != 2 || numbers[0] < 2 || numbers[0] > greatest_block_side ||
        numbers[0] != std::floor(numbers[0])) {
      return "`blocks` is for a matrix, and takes a whole side from 2 to 32768 and a count";
    }
    statistics.blocks[static_cast<int64_t>(numbers[0])] = numbers[1];
    return {};
  }
  if (numbers.size() != rank) {
    return fmt::format("`{}` takes a number for each dimension: {}, not {}", word, rank,
                       numbers.size());
  }
  for (size_t d = 0; d < rank; ++d) {
    field->second(statistics.dimensions[d], numbers[d]);
  }
  return {};
}

std::string to_string(const Statistics& statistics) {
  std::string text;
  const auto line = [&](std::string_view word, int decimals, auto number_of) {
    text += word;
    for (const Statistics::Dimension& dimension : statistics.dimensions) {
      text += fmt::format(" {:.{}f}", number_of(dimension), decimals);
    }
    text += '\n';
  };
  line("shape", 0, [](const auto& dimension) { return dimension.extent; });
  text += fmt::format("entries {:.0f}\n", statistics.entries.likely);
  line("slices", 0, [](const auto& dimension) { return dimension.slices.likely; });
  line("degrees", 0, [](const auto& dimension) { return dimension.degree.likely; });
  line("skews", 3, [](const auto& dimension) { return dimension.skew; });
  if (statistics.dimensions.size() > 2) {
    line("fibers", 0, [](const auto& dimension) { return dimension.fibers; });
  }
  for (const auto& [side, count] : statistics.blocks) {
    text += fmt::format("blocks {} {:.0f}\n", side, count);
  }
  return text;
}

Statistics stated_statistics(const Call& call, const ir::Tensor& tensor) {
  const std::string remedy = fmt::format(
      "write `estimate({}, entries)`, with facts such as "
      "`degrees(50, 20)` after the number of entries",
      tensor.symbol.name());
  const std::vector<syntax::Expr>& arguments = call.directive.arguments;
  const double entries = number_in(arguments[1]).value_or(-1);
  if (!(entries >= 0 && entries <= greatest_count)) {
    call.refuse_argument(1,
                         fmt::format("expected a number of entries from 0 to 2^62, not `{}`",
                                     syntax::excerpt(arguments[1])),
                         remedy);
  }
  Statistics statistics{{entries, entries}, std::vector<Statistics::Dimension>(tensor.rank)};
  for (size_t position = 2; position < arguments.size(); ++position) {
    const syntax::Expr& fact = arguments[position];
    std::vector<double> numbers;
    for (const syntax::Expr& argument : fact->args) {
      numbers.push_back(number_in(argument).value_or(-1));
    }
    const std::string mistake =
        state_fact(statistics, fact->kind == syntax::Kind::Call ? fact->text : "", numbers);
    if (!mistake.empty()) {
      call.refuse_argument(position, mistake, remedy);
    }
  }
  return statistics;
}

}  // namespace weft::schedule
