#include "tests/fuzz/random_schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "ir/format_queries.h"
#include "ir/print_syntax.h"
#include "ir/resolve_format.h"
#include "schedule/directive_arguments.h"
#include "tests/fuzz/gpu_moves.h"
#include "tests/fuzz/random_format.h"
#include "tests/fuzz/sparse_program.h"
#include "tests/fuzz/stages.h"
#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

/// Directives that go on one stage together, such as `.rfactor(k, part)`. Empty if none apply.
using Move = std::string;

bool reads_tensor(const Stage& stage, const std::string& tensor) {
  return std::ranges::any_of(stage.reads,
                             [&](const ir::Expr& read) { return read.symbol().name() == tensor; });
}

class ScheduleWriter {
 public:
  ScheduleWriter(const ir::Program& program, const Accepts& accepts, Random& random)
      : program_(program),
        accepts_(accepts),
        random_(random),
        stages_(stages_of(program)),
        is_sparse_(has_sparse_tensors(program)),
        has_recurrences_(std::ranges::any_of(stages_, &Stage::is_recurrent)) {}

  schedule::Schedule write(Moves moves) {
    try_online_softmax();
    if (moves.are_for_gpu && moves.most > 2) {
      try_tiled_product();
    }
    // Sparse kernels are small, and their formats already vary the loops.
    // Each move in a recurrence costs a proof.
    int tries = has_recurrences_ ? random_.pick({0, 2, 4, 6, 8, 12})
                : is_sparse_     ? random_.pick({0, 0, 0, 2, 4, 4, 8, 8, 16})
                                 : random_.pick({0, 4, 8, 12, 16, 24, 32});
    for (tries = std::min(tries, moves.most); tries > 0 && !stages_.empty(); --tries) {
      chosen_ = choose_stage();
      try_move([&] {
        return moves.are_for_gpu && random_.percent(55) ? gpu_moves().any() : any_move();
      });
    }
    if (!stages_.empty() && random_.percent(15)) {
      chosen_ = choose_stage();
      attempt(".auto()");
    }
    return parse_chains(chains_);
  }

 private:
  Stage& stage() { return stages_[chosen_]; }
  std::vector<Loop>& loops() { return stage().loops; }
  std::string fresh(const std::string& name) {
    return fmt::format("{}_{}", name.substr(0, 1), names_++);
  }
  int factor() { return random_.pick({1, 2, 2, 3, 4, 4, 5, 8, 8, 16}); }
  std::string tail() {
    return random_.percent(60)
               ? ""
               : random_.pick({", guard", ", shift", ", shift", ", round_up", ", round_up"});
  }

  /// Staying with one stage makes its directives meet.
  size_t choose_stage() {
    if (random_.percent(45)) {
      return std::min(chosen_, stages_.size() - 1);
    }
    const size_t first = random_.below(stages_.size());
    return stages_[first].name.find(".reduction") == std::string::npos
               ? first
               : random_.below(stages_.size());
  }

  bool attempt(const Move& move) {
    const std::string longer = chains_ + stage().name + move + "\n";
    if (move.empty() || !accepts_(parse_chains(longer))) {
      return false;
    }
    chains_ = longer;
    // Once a schedule names a reduction, its loops are no longer those of the stage around it.
    for (Stage& other : stages_) {
      if (stage().name.starts_with(other.tensor + ".reduction") && other.name == other.tensor) {
        std::erase_if(other.loops, [](const Loop& loop) { return loop.is_reduction; });
      }
    }
    return true;
  }

  bool try_move(const std::function<Move()>& make) {
    const std::vector<Stage> before = stages_;
    const size_t chosen = chosen_;
    const bool is_accepted = attempt(make());
    if (!is_accepted) {
      stages_ = before;
      chosen_ = chosen;
    }
    return is_accepted;
  }

  GpuMoves gpu_moves() { return {stages_, chosen_, names_, random_}; }

  /// It is legal only on loops that are as yet untouched. See `product_program.h`.
  void try_tiled_product() {
    const size_t product = std::ranges::find(stages_, "product", &Stage::name) - stages_.begin();
    for (int tries = product < stages_.size() && stages_[product].indices.size() == 3 ? 4 : 0;
         tries > 0; --tries) {
      chosen_ = product;
      if (try_move([&] { return gpu_moves().tiled_product(); })) {
        return;
      }
    }
  }

  /// It changes which stages there are, so it comes first. See `softmax_program.h`.
  void try_online_softmax() {
    chosen_ = std::ranges::find(stages_, "o", &Stage::name) - stages_.begin();
    if (chosen_ == stages_.size() || random_.percent(15) ||
        !attempt(fmt::format(".online_softmax(block, {})", factor()))) {
      chosen_ = 0;
      return;
    }
    stages_ = stages_after(program_, parse_chains(chains_));
    const int placed_chance = random_.pick({0, 80, 100});
    for (size_t left = stages_.size(); left > 0; --left) {
      chosen_ = left - 1;
      attempt(random_.percent(placed_chance) ? ".compute_at(o, block)" : "");
    }
  }

  Move any_move() {
    const int has_loop = loops().empty() ? 0 : 1;
    const int has_loops = loops().size() > 1 ? 1 : 0;
    const int slants = has_loops * (stage().is_recurrent ? 5 : 1);
    const int reduces = std::ranges::any_of(loops(), &Loop::is_reduction) ? 1 : 0;
    const int is_temporary = stage().is_result ? 0 : 1;
    const int reads = stage().reads.empty() ? 0 : 1;
    return random_.choose<Move>({
        {12 * has_loop, [&] { return split(random_.below(loops().size())); }},
        {5 * has_loops, [&] { return tile(random_.below(loops().size() - 1)); }},
        {4 * has_loops, [&] { return fuse(); }},
        {9 * has_loops, [&] { return reorder(); }},
        {2 * slants, [&] { return skew(random_.below(loops().size() - 1)); }},
        {2 * slants, [&] { return wavefront(random_.below(loops().size() - 1)); }},
        {slants, [&] { return skewed_tiles(); }},
        {14 * has_loop,
         [&] { return widen("vectorize", random_.pick({2, 3, 4, 4, 8, 8, 16, 32})); }},
        {6 * has_loop, [&] { return widen("unroll", random_.between(2, 4)); }},
        {7 * has_loop, [&] { return parallel(); }},
        {4 * has_loop, [&] { return ".reverse(" + random_.pick(loops()).name + ")"; }},
        {22 * is_temporary, [&] { return compute_at(); }},
        {3 * is_temporary, [&] { return random_.pick({".compute_root()", ".compute_inline()"}); }},
        {5 * has_loop, [&] { return compute_with(); }},
        {(stage().is_recurrent ? 10 : 4) * is_temporary,
         [&] { return random_.percent(50) ? layout() : fold(); }},
        {5 * reads, [&] { return pack(); }},
        {4 * reads, [&] { return gpu_moves().cache(); }},
        {2 * reads * has_loop, [&] { return prefetch(); }},
        {7 * reduces, [&] { return accumulate(); }},
        {7 * reduces, [&] { return rfactor(); }},
        {3 * is_temporary, [] { return ".prepare()"; }},
        {6 * is_temporary, [&] { return skip(); }},
        {2, [&] { return random_.pick({".strict()", ".stream()"}); }},
        {is_sparse_ ? 10 * has_loop : 0, [&] { return split_positions(); }},
        {is_sparse_ ? 10 * has_loop * reduces : 0, [&] { return bundle(); }},
        {is_sparse_ ? 14 * has_loop : 0, [&] { return merge(); }},
        {is_sparse_ ? 14 * is_temporary : 0, [&] { return format(); }},
        {is_sparse_ ? 10 * reads : 0, [&] { return convert(); }},
        {(is_sparse_ ? 10 : 1) * reads * reduces, [&] { return if_sparse(); }},
    });
  }

  /// An index that has been split since is still an index, but the loops no longer name it.
  Move skip() {
    return loops().empty() || random_.percent(25) ? ".skip()"
                                                  : ".skip(" + random_.pick(loops()).name + ")";
  }

  /// Replaces the loop at `position` by two, and gives `loop, outer, inner`.
  std::vector<std::string> divide(size_t position) {
    const Loop whole = loops()[position];
    const Loop outer{fresh(whole.name), whole.is_reduction};
    const Loop inner{fresh(whole.name), whole.is_reduction};
    loops()[position] = inner;
    loops().insert(loops().begin() + static_cast<ptrdiff_t>(position), outer);
    return {whole.name, outer.name, inner.name};
  }

  Move split(size_t position) {
    const std::string names = join(divide(position));
    const int count = factor();
    return fmt::format(".split({}, {}{})", names, count, tail());
  }

  Move tile(size_t first) {
    const std::vector<std::string> j = divide(first + 1);
    const std::vector<std::string> i = divide(first);
    std::swap(loops()[first + 1], loops()[first + 2]);
    const int rows = factor();
    const int columns = factor();
    return fmt::format(".tile({}, {}, {}, {}, {}, {}, {}, {}{})", i[0], j[0], i[1], j[1], i[2],
                       j[2], rows, columns, tail());
  }

  /// Mostly the loop just inside the one at `outer`.
  size_t inside(size_t outer) {
    return outer + 1 + (random_.percent(70) ? 0 : random_.below(loops().size() - outer - 1));
  }

  Move skew(size_t outer) {
    const size_t inner = inside(outer);
    return fmt::format(".skew({}, {}, {})", loops()[outer].name, loops()[inner].name,
                       random_.pick({1, 1, 1, 1, 2, 2, 3, -1, -2}));
  }

  Move wavefront(size_t outer) {
    const std::string inner = loops()[inside(outer)].name;
    const std::string front = fresh("wave");
    const Move move = fmt::format(".wavefront({}, {}, {})",
                                  std::exchange(loops()[outer].name, front), inner, front);
    return move +
           random_.pick<Move>({"", ".parallel(" + inner + ")", ".vectorize(" + inner + ", 4)"});
  }

  /// Time tiling, whose steps are each refused without those before them.
  Move skewed_tiles() {
    const size_t outer = random_.below(loops().size() - 1);
    Move move = skew(outer);
    move += tile(outer);
    return move + (random_.percent(60) ? wavefront(outer) : "");
  }

  Move fuse() {
    const auto outer = loops().begin() + static_cast<ptrdiff_t>(random_.below(loops().size() - 1));
    const Loop& inner = outer[1];
    const Loop fused{fresh("fused"), outer->is_reduction || inner.is_reduction};
    const Move move = fmt::format(".fuse({}, {}, {})", outer->name, inner.name, fused.name);
    *loops().erase(outer) = fused;
    return move;
  }

  Move reorder() {
    if (random_.percent(50)) {
      random_.shuffle(loops());
    } else {
      std::swap(loops()[random_.below(loops().size() - 1)], loops().back());
    }
    std::vector<std::string> names;
    for (const Loop& loop : loops()) {
      names.push_back(loop.name);
    }
    return ".reorder(" + join(names) + ")";
  }

  Move widen(const std::string& directive, int count) {
    const std::string loop = (random_.percent(50) ? loops().back() : random_.pick(loops())).name;
    if (random_.percent(loop.find('_') == std::string::npos ? 10 : 60)) {
      return fmt::format(".{}({})", directive, loop);
    }
    return fmt::format(".{}({}, {}{})", directive, loop, count, tail());
  }

  Move parallel() {
    const Loop loop = random_.percent(50) ? loops().front() : random_.pick(loops());
    return (loop.is_reduction && random_.percent(80) ? ".atomic()" : "") +
           (".parallel(" + loop.name + ")");
  }

  /// A stage with loops that holds this one's value or reads it, and sometimes a later one.
  std::optional<Stage> consumer() {
    std::vector<Stage> candidates;
    for (size_t position = 0; position < stages_.size(); ++position) {
      const Stage& other = stages_[position];
      if (position == chosen_ ||
          (position < chosen_ && !(stage().is_recurrent && other.is_recurrent))) {
        continue;
      }
      const bool is_direct =
          reads_tensor(other, stage().tensor) || stage().name.starts_with(other.name + ".");
      if (!other.loops.empty() && random_.percent(is_direct ? 90 : 25)) {
        candidates.push_back(other);
      }
    }
    return candidates.empty() ? std::nullopt : std::optional(random_.pick(candidates));
  }

  Move compute_at() {
    const std::optional<Stage> host = consumer();
    if (!host) {
      return {};
    }
    const size_t level = random_.below(host->loops.size());
    const auto place = [&](size_t at) { return host->name + ", " + host->loops[at].name; };
    const auto storage = random_.choose<Move>({
        {5, [] { return ""; }},
        {2, [] { return ".store_root()"; }},
        {3, [&] { return ".store_at(" + place(random_.below(level + 1)) + ")"; }},
    });
    return ".compute_at(" + place(level) + ")" + storage +
           (!storage.empty() && random_.percent(40) ? fold() : "");
  }

  Move compute_with() {
    const Stage other = random_.pick(stages_);
    if (other.loops.empty() || other.tensor == stage().tensor) {
      return {};
    }
    const Loop loop = random_.percent(60) ? other.loops.front() : random_.pick(other.loops);
    return fmt::format(".compute_with({}, {})", other.name, loop.name);
  }

  Move fold() {
    if (stage().indices.empty()) {
      return {};
    }
    const std::string index = random_.pick(stage().indices);
    return random_.percent(50) ? ".fold(" + index + ")"
                               : fmt::format(".fold({}, {})", index, factor());
  }

  Move layout() {
    std::vector<std::string> order = stage().indices;
    random_.shuffle(order);
    return order.size() < 2 ? "" : ".layout(" + join(order) + ")";
  }

  Move pack() {
    const std::string tensor = random_.pick(stage().reads).symbol().name();
    if (loops().empty() || random_.percent(30)) {
      return ".pack(" + tensor + ")";
    }
    return fmt::format(".pack({}, {})", tensor, random_.pick(loops()).name);
  }

  Move prefetch() {
    const ir::Symbol tensor = random_.pick(stage().reads).symbol();
    const std::string loop = random_.pick(loops()).name;
    if (stage().indices.empty() || random_.percent(60)) {
      return fmt::format(".prefetch({}, {}, {})", tensor.name(), loop, factor());
    }
    const auto is_of_tensor = [&](const ir::Expr& read) { return read.symbol() == tensor; };
    std::vector<std::string> subscripts(
        std::ranges::find_if(stage().reads, is_of_tensor)->args().size());
    for (std::string& subscript : subscripts) {
      subscript = random_.pick(stage().indices);
      subscript += random_.pick({"", " + 1", " + 100"});
    }
    return fmt::format(".prefetch({}, {})", subscripted(tensor.name(), subscripts), loop);
  }

  Move accumulate() {
    return random_.percent(35) ? ".accumulate()"
                               : ".accumulate(" + random_.pick(loops()).name + ")";
  }

  Move rfactor() {
    size_t position = random_.below(loops().size());
    while (!loops()[position].is_reduction) {
      position = (position + 1) % loops().size();
    }
    Move move;
    if (random_.percent(60)) {
      move = split(position);
      position += random_.below(2);
    }
    const std::string factored = loops()[position].name;
    Stage partial = stage();
    partial.name = partial.tensor = fresh("part");
    partial.is_result = false;
    partial.indices.insert(partial.indices.begin(), factored);
    partial.loops = {};
    for (const std::string& index : partial.indices) {
      partial.loops.push_back({index});
    }
    std::ranges::copy_if(loops(), std::back_inserter(partial.loops), [&](const Loop& loop) {
      return loop.is_reduction && loop.name != factored;
    });
    std::erase_if(loops(),
                  [&](const Loop& loop) { return loop.is_reduction && loop.name != factored; });
    stage().reads.push_back(ir::access(ir::Symbol(partial.name, ir::Scalar::F32), {}));
    stages_.insert(stages_.begin() + static_cast<ptrdiff_t>(chosen_++), partial);
    return fmt::format("{}.rfactor({}, {})", move, factored, partial.name);
  }

  Move split_positions() {
    const std::vector<std::string> names = divide(random_.below(loops().size()));
    const int count = factor();
    return fmt::format(".split_pos({}, {})", join(names), count) +
           (random_.percent(40) ? ".parallel(" + names[1] + ")" : "");
  }

  Move bundle() {
    const std::string loop = (random_.percent(70) ? loops().front() : random_.pick(loops())).name;
    return fmt::format(".bundle({}, {})", loop, random_.pick({2, 2, 3, 4, 8}));
  }

  Move merge() {
    const std::string loop = random_.pick(loops()).name;
    return fmt::format(".merge({}, {})", loop, random_.pick({"fingers", "gallop", "lookup"}));
  }

  Move format() {
    return stage().indices.empty() ? Move() : ".format(" + levels(stage().indices.size()) + ")";
  }

  Move convert() {
    const ir::Expr read = random_.pick(stage().reads);
    return read.args().empty()
               ? Move()
               : fmt::format(".convert({}, {})", read.symbol().name(), levels(read.args().size()));
  }

  /// The new stage goes through its terms first, as it would to skip them.
  Move if_sparse() {
    const std::string other = fresh("few");
    const std::string operand = random_.pick(stage().reads).symbol().name();
    const Move move =
        fmt::format(".if_sparse({}, {}, {})", operand, other, random_.pick({1, 2, 4}));
    return loops().size() < 2 || random_.percent(30)
               ? move
               : fmt::format("{}\n{}.reorder({}, {})", move, other, loops().back().name,
                             loops()[loops().size() - 2].name);
  }

  std::string levels(size_t rank) {
    std::vector<std::string> arguments;
    for (const syntax::Expr& argument : ir::arguments_of_format(random_format(rank, random_))) {
      arguments.push_back(syntax::to_string(argument));
    }
    return join(arguments);
  }

  const ir::Program& program_;
  const Accepts& accepts_;
  Random& random_;
  std::vector<Stage> stages_;  // With the loops that `chains_` gives them.
  bool is_sparse_;
  bool has_recurrences_;
  size_t chosen_ = 0;
  std::string chains_;
  int names_ = 0;
};

syntax::Expr random_condition(const ir::Program& program, Random& random) {
  std::string size = random.pick(program.sizes).size.name();
  if (const ir::Tensor& tensor = program.tensor(random.pick(program.parameters));
      tensor.format && tensor.role == ir::Role::Input) {
    size = "entries(" + tensor.symbol.name() + ")";
  }
  const char* test = random.pick({"== 1", "< 8", ">= 16", "% 4 == 0", "% 2 == 1"});
  return frontend::parse_expression(
      std::make_shared<ir::SourceFile>(ir::SourceFile{"case.weft", size + " " + test}));
}

}  // namespace

schedule::Schedule random_schedule(const ir::Program& program, const Accepts& accepts, Moves moves,
                                   Random& random) {
  schedule::Schedule schedule = ScheduleWriter(program, accepts, random).write(moves);
  while (!program.sizes.empty() && random.percent(10)) {
    schedule::Schedule longer = schedule;
    longer.specializations.push_back(
        {random_condition(program, random), ScheduleWriter(program, accepts, random).write(moves)});
    if (accepts(longer)) {
      schedule = std::move(longer);
    }
  }
  return schedule;
}

std::set<std::string> known_directives(bool is_for_gpu) {
  const std::set<std::string> of_gpus{"gpu_blocks",    "gpu_threads", "gpu_lanes", "store_in",
                                      "double_buffer", "tensorize",   "persistent"};
  std::set<std::string> names{"reduction", "update", "specialize", "round_up", "shift"};
  for (const std::string& name : schedule::directive_names()) {
    if (name != "estimate" && (is_for_gpu || !of_gpus.contains(name))) {
      names.insert(name);
    }
  }
  return names;
}

std::set<std::string> directives_in(const schedule::Schedule& schedule) {
  std::set<std::string> names;
  for (const schedule::Chain& chain : schedule.chains) {
    for (const schedule::Directive& directive : chain.directives) {
      names.insert(directive.name.text);
      const std::string last = directive.arguments.empty() ? "" : directive.arguments.back()->text;
      if (last == "shift" || last == "round_up") {
        names.insert(last);
      }
    }
  }
  for (const schedule::Specialization& specialization : schedule.specializations) {
    names.insert("specialize");
    names.merge(directives_in(specialization.schedule));
  }
  return names;
}

}  // namespace weft::fuzz
