#include "tests/fuzz/gpu_moves.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tests/fuzz/text.h"

namespace weft::fuzz {

std::string GpuMoves::any() {
  const int has_loop = loops().empty() ? 0 : 1;
  const int has_index = loop_names(false).empty() ? 0 : 1;
  const int reduces = loop_names(true).empty() ? 0 : 1;
  const int is_temporary = stage().is_result ? 0 : 1;
  return random_.choose<std::string>({
      {5 * has_loop, [&] { return blocks(); }},
      {12 * has_loop, [&] { return within_block(random_.pick(loops())); }},
      {12 * has_index, [&] { return grid(); }},
      {9 * reduces, [&] { return rows(); }},
      {4 * reduces, [&] { return tiled_product(); }},
      {16 * is_temporary, [&] { return cooperate(); }},
      {6, [&] { return cache(); }},
      {10, [] { return ".persistent()"; }},
      {3 * is_temporary,
       [&] {
         return fmt::format(".store_in({})", random_.pick({"global", "shared", "registers"}));
       }},
      {2 * is_temporary, [] { return ".store_in(shared).double_buffer()"; }},
  });
}

std::string GpuMoves::fresh(const std::string& name) {
  return fmt::format("{}_{}", name.substr(0, 1), names_++);
}

std::string GpuMoves::tail() {
  return random_.percent(80) ? "" : random_.pick({", shift", ", round_up"});
}

int GpuMoves::thread_count() {
  return random_.pick({1, 2, 3, 4, 4, 5, 8, 8, 16, 32, 32, 48, 64, 128});
}

std::string GpuMoves::split(const std::string& loop, int factor, std::string& move) {
  const auto outer = std::ranges::find(loops(), loop, &Loop::name);
  const Loop inner{fresh(loop), outer->is_reduction};
  loops().insert(outer + 1, inner);
  move += fmt::format(".split({0}, {0}, {1}, {2}{3})", loop, inner.name, factor,
                      inner.is_reduction || random_.percent(50) ? "" : tail());
  return inner.name;
}

std::string GpuMoves::reorder(const std::vector<std::string>& innermost) {
  for (const std::string& name : innermost) {
    const auto loop = std::ranges::find(loops(), name, &Loop::name);
    std::rotate(loop, loop + 1, loops().end());
  }
  std::vector<std::string> names;
  for (const Loop& loop : loops()) {
    names.push_back(loop.name);
  }
  return names.size() < 2 ? "" : ".reorder(" + join(names) + ")";
}

std::vector<std::string> GpuMoves::loop_names(bool is_reduction) {
  std::vector<std::string> names;
  for (const Loop& loop : loops()) {
    if (loop.is_reduction == is_reduction) {
      names.push_back(loop.name);
    }
  }
  return names;
}

std::string GpuMoves::blocks() {
  const size_t first = random_.percent(70) ? 0 : random_.below(loops().size());
  const size_t end = std::min<size_t>(first + random_.pick({1, 1, 2, 3}), loops().size());
  std::vector<std::string> names;
  bool reduces = false;
  for (size_t position = first; position < end; ++position) {
    names.push_back(loops()[position].name);
    reduces = reduces || loops()[position].is_reduction;
  }
  return fmt::format("{}.gpu_blocks({})", reduces ? ".atomic()" : "", join(names));
}

std::string GpuMoves::within_block(const Loop& loop) {
  const bool is_lanes = random_.percent(35);
  const int count = is_lanes ? 1 << random_.between(0, 5) : thread_count();
  const char* directive = is_lanes ? "gpu_lanes" : "gpu_threads";
  std::string move = loop.is_reduction && random_.percent(25) ? ".atomic()" : "";
  const std::string name = loop.name;
  if (random_.percent(50)) {
    return fmt::format("{}.{}({}, {})", move, directive, name, count);
  }
  const bool is_a_part = name.find('_') != std::string::npos && random_.percent(50);
  const std::string spread = is_a_part ? name : split(name, count, move);
  return fmt::format("{}.{}({})", move, directive, spread);
}

/// Tiles of some indices go to blocks, and their points to threads.
std::string GpuMoves::grid() {
  std::vector<std::string> tiled = loop_names(false);
  if (random_.percent(20)) {
    random_.shuffle(tiled);
  }
  tiled.erase(tiled.begin(),
              tiled.end() - std::min<size_t>(tiled.size(), random_.pick({1, 2, 2, 3})));
  std::string move;
  std::string spread = ".gpu_blocks(" + join(tiled) + ")";
  std::vector<std::string> order = tiled;
  for (const std::string& index : tiled) {
    order.push_back(
        split(index, tiled.size() == 1 ? thread_count() : random_.pick({2, 3, 4, 8, 16}), move));
    spread += random_.percent(85) ? ".gpu_threads(" + order.back() + ")" : "";
  }
  std::ranges::copy(loop_names(true), std::back_inserter(order));
  if (random_.percent(35)) {
    order.push_back(split(order[(2 * tiled.size()) - 1], random_.pick({2, 4, 4, 8}), move));
    spread += random_.pick({".vectorize(", ".vectorize(", ".unroll("}) + order.back() + ")";
  }
  return move + reorder(order) + spread;
}

/// A block, a warp or part of one for each reduction.
std::string GpuMoves::rows() {
  const std::vector<std::string> indices = loop_names(false);
  const std::string reduced = random_.pick(loop_names(true));
  std::string move;
  if (random_.percent(30)) {
    move += fmt::format(".vectorize({}, {})", reduced, random_.pick({2, 4}));
  }
  if (!indices.empty() && random_.percent(80)) {
    if (random_.percent(50)) {
      const std::string row = split(indices.back(), random_.pick({2, 3, 4, 8}), move);
      return fmt::format("{}.gpu_blocks({}).gpu_threads({}).{}({}, {})", move, indices.back(), row,
                         random_.pick({"gpu_lanes", "gpu_lanes", "gpu_threads"}), reduced,
                         random_.pick({2, 4, 8, 32}));
    }
    move += ".gpu_blocks(" + random_.pick(indices) + ")";
  }
  return move + within_block({reduced, true});
}

std::string GpuMoves::spread_copy(const std::vector<std::string>& indices) {
  std::string move;
  if (!indices.empty() && random_.percent(50)) {
    move += fmt::format(".vectorize({}, {})", indices.back(), random_.pick({2, 4, 4, 8, 16}));
  }
  for (const std::string& index : indices) {
    if (random_.percent(75)) {
      move += fmt::format(".gpu_threads({}, {})", index, random_.pick({2, 3, 4, 8, 16, 32}));
    }
  }
  return move;
}

/// Computes the stage at a loop of a reader, with threads of its own.
std::string GpuMoves::cooperate() {
  const auto is_read = [&](const ir::Expr& read) { return read.symbol().name() == stage().tensor; };
  std::vector<Stage> readers;
  std::ranges::copy_if(stages_, std::back_inserter(readers), [&](const Stage& other) {
    return !other.loops.empty() && other.name != stage().name &&
           std::ranges::any_of(other.reads, is_read);
  });
  if (readers.empty()) {
    return {};
  }
  const Stage reader = random_.pick(readers);
  std::string move =
      fmt::format(".compute_at({}, {})", reader.name, random_.pick(reader.loops).name);
  move += random_.pick({"", "", "", ".store_in(shared)", ".store_in(shared).double_buffer()"});
  const std::vector<std::string> reduced = loop_names(true);
  if (!reduced.empty() && random_.percent(50)) {
    return move + within_block({random_.pick(reduced), true});
  }
  return move + spread_copy(loop_names(false));
}

/// Directives for the reader, and a line for the copy. It is left at the root without a loop.
std::string GpuMoves::copy_at(const ir::Expr& read, const std::string& loop) {
  Stage copy{.name = fresh("copy")};
  copy.tensor = copy.name;
  for (size_t dimension = 0; dimension < read.args().size(); ++dimension) {
    copy.indices.push_back(fmt::format("i{}", dimension));
    copy.loops.push_back({copy.indices.back()});
  }
  copy.reads = {read};
  std::string move = fmt::format(".cache({}, {})", read.symbol().name(), copy.name);
  if (!loop.empty()) {
    move += fmt::format("\n{}.compute_at({}, {})", copy.name, stage().name, loop);
  }
  stage().reads.push_back(ir::access(ir::Symbol(copy.name, ir::Scalar::F32), read.args()));
  stages_.insert(stages_.begin() + static_cast<ptrdiff_t>(chosen_++), copy);
  return move;
}

std::string GpuMoves::cache() {
  if (stage().reads.empty()) {
    return {};
  }
  const ir::Expr read = random_.pick(stage().reads);
  return copy_at(read, loops().empty() || random_.percent(20) ? "" : random_.pick(loops()).name);
}

std::string GpuMoves::tiled_product() {
  const std::vector<std::string> indices = loop_names(false);
  if (indices.size() < 2 || loop_names(true).empty() || stage().reads.empty()) {
    return {};
  }
  const std::string& i = indices[indices.size() - 2];
  const std::string& j = indices.back();
  const std::string k = loop_names(true).back();
  const std::vector<ir::Expr> operands = stage().reads;
  const int operand_bytes = operands.front().symbol().type().bytes();
  const bool tensorizes = operand_bytes <= 2 && random_.percent(80);

  // Each dimension becomes blocks or stages, threads or steps, a tile, and perhaps an instruction.
  std::string move;
  const auto divide = [&](const std::string& loop, int side, int tile, int threads) {
    std::vector<std::string> parts{split(loop, side * tile * threads, move)};
    parts.push_back(split(parts.back(), side * tile, move));
    if (tensorizes) {
      parts.push_back(split(parts.back(), side, move));
    }
    return parts;
  };
  const auto some = [&] {
    return tensorizes ? random_.pick({1, 1, 2}) : random_.pick({1, 2, 4, 4, 8});
  };
  const int rows = some();
  const std::vector<std::string> is = divide(i, tensorizes ? 16 : 1, std::min(rows, 4), some());
  const int columns = some();
  const std::vector<std::string> js = divide(j, tensorizes ? 8 : 1, std::min(columns, 4), some());
  const int depth = tensorizes ? 32 / operand_bytes : 4;
  const std::string step = split(k, depth * random_.pick({1, 2}), move);
  std::vector<std::string> order{i, j};
  std::ranges::copy_if(loop_names(true), std::back_inserter(order),
                       [&](const std::string& loop) { return loop != step; });
  order.insert(order.end(), {is[0], js[0], step, is[1], js[1]});
  std::string inner =
      fmt::format(".unroll({}).{}({})", is[1], tensorizes ? "unroll" : "vectorize", js[1]);
  if (tensorizes) {
    order.insert(order.end(), {is[2], js[2], split(step, depth, move)});
    inner += fmt::format(".tensorize({}, {}, {})", is[2], js[2], order.back());
  }
  move += reorder(order);
  move += fmt::format(".gpu_blocks({}, {}).gpu_threads({}).gpu_threads({}){}", i, j, is[0], js[0],
                      inner);

  std::set<std::string> staged;
  for (const ir::Expr& operand : operands) {
    if (staged.size() < 2 && random_.percent(75) && staged.insert(operand.symbol().name()).second) {
      move += "\n" + stage().name;
      move += copy_at(operand, k) + ".store_in(shared)";
      const std::vector<std::string>& dimensions = stages_[chosen_ - 1].indices;
      move += spread_copy(
          {dimensions.end() - std::min<size_t>(dimensions.size(), 2), dimensions.end()});
      move += random_.percent(50) ? ".double_buffer()" : "";
    }
  }
  return move;
}

}  // namespace weft::fuzz
