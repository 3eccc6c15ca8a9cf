#include <weft/schedule.h>

#include <array>

#include "dsl/embedded/errors.h"
#include "dsl/embedded/format.h"
#include "dsl/embedded/sources.h"
#include "dsl/embedded/terms.h"
#include "dsl/ops/library.h"
#include "ir/print_syntax.h"
#include "ir/resolve_format.h"

namespace weft {
namespace {

using detail::locate;
using detail::ScheduleData;

Expr argument(const Name& name) {
  return detail::word(detail::checked_name(name.text, name.where).text, name.where);
}

/// The names, then the numbers, then the tail if there is one.
std::vector<Expr> arguments(const std::vector<Name>& names,
                            const std::vector<int64_t>& numbers = {},
                            std::optional<Tail> tail = {}) {
  static constexpr std::array tails{"guard", "shift", "round_up"};
  const detail::Where where = names.front().where;
  std::vector<Expr> result;
  result.reserve(names.size() + numbers.size() + 1);
  for (const Name& name : names) {
    result.push_back(argument(name));
  }
  for (const int64_t number : numbers) {
    result.emplace_back(number, where);
  }
  if (tail) {
    result.push_back(detail::word(tails.at(static_cast<size_t>(*tail)), where));
  }
  return result;
}

/// `parts`, and then the words of a format.
std::vector<Expr> with_format(std::vector<Expr> parts, const Format& format,
                              const std::string& directive, detail::Where where) {
  syntax::TensorType type;
  detail::FormatReader::read(format, locate(where), type);
  if (!type.format || type.fill) {
    detail::refuse(locate(where), "the directive `" + directive + "` takes levels, and no `fill`",
                   "a fill belongs to the tensor's declaration");
  }
  for (const syntax::Expr& part : ir::arguments_of_format(*type.format)) {
    parts.push_back(detail::make_expr(*part));
  }
  return parts;
}

/// `y.update(0)` as the start of a chain.
schedule::Chain start_chain(const syntax::Node& path) {
  if (path.kind == syntax::Kind::Name) {
    return {.stage = {path.text, path.location}};
  }
  schedule::Chain chain = start_chain(*path.args[0]);
  chain.directives.push_back({{path.text, path.location}, {path.args[1]}});
  return chain;
}

}  // namespace

Expr entries(const Name& input) {
  return detail::make_expr(
      {.kind = syntax::Kind::Call, .location = locate(input.where), .text = "entries"},
      {argument(input)});
}

Expr vector_bits(detail::Where where) {
  return detail::make_expr(
      {.kind = syntax::Kind::Call, .location = locate(where), .text = "vector_bits"}, {});
}

Schedule::Schedule() : Schedule(ScheduleData{}) {}

Schedule::Schedule(const Schedule& other) : Schedule(*other.data_) {}

Schedule::Schedule(const ScheduleData& data) : data_(std::make_shared<ScheduleData>(data)) {}

Schedule& Schedule::operator=(const Schedule& other) {
  if (this != &other) {
    *data_ = *other.data_;
  }
  return *this;
}

Schedule Schedule::load(const std::string& path, const std::string& kernel, detail::Where where) {
  return detail::with_public_errors([&] {
    return Schedule(
        ScheduleData{detail::pick_schedule(ops::parse_file(path), kernel, detail::locate(where))});
  });
}

Stage Schedule::operator[](const Name& tensor) {
  return {data_, argument(tensor)};
}

Schedule& Schedule::specialize(const Operand& condition, const Schedule& other) {
  data_->schedule.specializations.push_back({condition.data().node, other.data_->schedule});
  return *this;
}

Stage Stage::part(const char* kind, int n, Where where) const {
  return {schedule_,
          detail::make_expr({.kind = syntax::Kind::Member, .location = locate(where), .text = kind},
                            {path_, Expr(n, where)})};
}

Stage Stage::record(const char* directive, const std::vector<Expr>& arguments, Where where) const {
  const std::string stage = syntax::to_string(path_.data().node);
  std::vector<schedule::Chain>& chains = schedule_->schedule.chains;
  if (schedule_->open_chain != stage) {
    chains.push_back(start_chain(*path_.data().node));
    schedule_->open_chain = stage;
  }
  schedule::Directive& added = chains.back().directives.emplace_back();
  added.name = {directive, locate(where)};
  for (const Expr& argument : arguments) {
    added.arguments.push_back(argument.data().node);
  }
  return *this;
}

Stage Stage::record_names(const char* directive, const std::vector<Name>& names) const {
  return record(directive, arguments(names), names.front().where);
}

Stage Stage::reduction(int n, Where where) const {
  return part("reduction", n, where);
}

Stage Stage::update(int n, Where where) const {
  return part("update", n, where);
}

Stage Stage::split(const Name& loop, const Name& outer, const Name& inner, int64_t n,
                   std::optional<Tail> tail) const {
  return record("split", arguments({loop, outer, inner}, {n}, tail), loop.where);
}

Stage Stage::tile(const Name& i, const Name& j, const Name& io, const Name& jo, const Name& ii,
                  const Name& ji, int64_t ni, int64_t nj, std::optional<Tail> tail) const {
  return record("tile", arguments({i, j, io, jo, ii, ji}, {ni, nj}, tail), i.where);
}

Stage Stage::fuse(const Name& outer, const Name& inner, const Name& fused) const {
  return record_names("fuse", {outer, inner, fused});
}

Stage Stage::vectorize(const Name& loop) const {
  return record_names("vectorize", {loop});
}

Stage Stage::vectorize(const Name& loop, int64_t n, std::optional<Tail> tail) const {
  return record("vectorize", arguments({loop}, {n}, tail), loop.where);
}

Stage Stage::unroll(const Name& loop) const {
  return record_names("unroll", {loop});
}

Stage Stage::unroll(const Name& loop, int64_t n, std::optional<Tail> tail) const {
  return record("unroll", arguments({loop}, {n}, tail), loop.where);
}

Stage Stage::parallel(const Name& loop) const {
  return record_names("parallel", {loop});
}

Stage Stage::reverse(const Name& loop) const {
  return record_names("reverse", {loop});
}

Stage Stage::skew(const Name& outer, const Name& inner, int64_t factor) const {
  return record("skew", arguments({outer, inner}, {factor}), outer.where);
}

Stage Stage::wavefront(const Name& outer, const Name& inner, const Name& front) const {
  return record_names("wavefront", {outer, inner, front});
}

Stage Stage::compute_root(Where where) const {
  return record("compute_root", {}, where);
}

Stage Stage::compute_inline(Where where) const {
  return record("compute_inline", {}, where);
}

Stage Stage::compute_at(const Name& stage, const Name& loop) const {
  return record_names("compute_at", {stage, loop});
}

Stage Stage::compute_at(const Stage& stage, const Name& loop) const {
  return record("compute_at", {stage.path_, argument(loop)}, loop.where);
}

Stage Stage::compute_with(const Name& stage, const Name& loop) const {
  return record_names("compute_with", {stage, loop});
}

Stage Stage::compute_with(const Stage& stage, const Name& loop) const {
  return record("compute_with", {stage.path_, argument(loop)}, loop.where);
}

Stage Stage::prepare(Where where) const {
  return record("prepare", {}, where);
}

Stage Stage::store_root(Where where) const {
  return record("store_root", {}, where);
}

Stage Stage::store_at(const Name& stage, const Name& loop) const {
  return record_names("store_at", {stage, loop});
}

Stage Stage::store_at(const Stage& stage, const Name& loop) const {
  return record("store_at", {stage.path_, argument(loop)}, loop.where);
}

Stage Stage::fold(const Name& index) const {
  return record_names("fold", {index});
}

Stage Stage::fold(const Name& index, int64_t n) const {
  return record("fold", arguments({index}, {n}), index.where);
}

Stage Stage::pack(const Name& tensor) const {
  return record_names("pack", {tensor});
}

Stage Stage::pack(const Name& tensor, const Name& loop) const {
  return record_names("pack", {tensor, loop});
}

Stage Stage::prefetch(const Name& tensor, const Name& loop, int64_t distance) const {
  return record("prefetch", arguments({tensor, loop}, {distance}), tensor.where);
}

Stage Stage::prefetch(const Operand& element, const Name& loop) const {
  return record("prefetch", {element, argument(loop)}, element.where());
}

Stage Stage::stream(Where where) const {
  return record("stream", {}, where);
}

Stage Stage::accumulate(Where where) const {
  return record("accumulate", {}, where);
}

Stage Stage::accumulate(const Name& loop) const {
  return record_names("accumulate", {loop});
}

Stage Stage::substitute(const Name& temporary) const {
  return record_names("substitute", {temporary});
}

Stage Stage::flatten(Where where) const {
  return record("flatten", {}, where);
}

Stage Stage::expand(const Name& new_stages) const {
  return record_names("expand", {new_stages});
}

Stage Stage::dot(const Name& index, const Name& new_stages, Type left, Type right) const {
  std::vector<Expr> all = arguments({index, new_stages});
  for (const Type type : {left, right}) {
    all.push_back(detail::word(type.name != nullptr ? type.name : "", index.where));
  }
  return record("dot", all, index.where);
}

Stage Stage::halve(const Name& new_stages) const {
  return record_names("halve", {new_stages});
}

Stage Stage::rfactor(const Name& loop, const Name& new_stage) const {
  return record_names("rfactor", {loop, new_stage});
}

Stage Stage::online_softmax(const Name& block, int64_t n) const {
  return record("online_softmax", arguments({block}, {n}), block.where);
}

Stage Stage::atomic(Where where) const {
  return record("atomic", {}, where);
}

Stage Stage::strict(Where where) const {
  return record("strict", {}, where);
}

Stage Stage::format(const Format& format, Where where) const {
  return record("format", with_format({}, format, "format", where), where);
}

Stage Stage::convert(const Name& input, const Format& format) const {
  return record("convert", with_format({argument(input)}, format, "convert", input.where),
                input.where);
}

Stage Stage::if_sparse(const Name& operand, const Name& new_stage, int64_t n) const {
  return record("if_sparse", arguments({operand, new_stage}, {n}), operand.where);
}

Stage Stage::split_pos(const Name& loop, const Name& outer, const Name& inner, int64_t n) const {
  return record("split_pos", arguments({loop, outer, inner}, {n}), loop.where);
}

Stage Stage::bundle(const Name& loop, int64_t n) const {
  return record("bundle", arguments({loop}, {n}), loop.where);
}

Stage Stage::merge(const Name& loop, Merge method) const {
  static constexpr std::array methods{"fingers", "gallop", "lookup"};
  return record_names("merge", {loop, Name(methods.at(static_cast<size_t>(method)), loop.where)});
}

Stage Stage::cache(const Name& tensor, const Name& new_stage) const {
  return record_names("cache", {tensor, new_stage});
}

Stage Stage::gpu_threads(const Name& loop) const {
  return record_names("gpu_threads", {loop});
}

Stage Stage::gpu_threads(const Name& loop, int64_t n) const {
  return record("gpu_threads", arguments({loop}, {n}), loop.where);
}

Stage Stage::gpu_lanes(const Name& loop) const {
  return record_names("gpu_lanes", {loop});
}

Stage Stage::gpu_lanes(const Name& loop, int64_t n) const {
  return record("gpu_lanes", arguments({loop}, {n}), loop.where);
}

Stage Stage::store_in(Memory memory, Where where) const {
  static constexpr std::array kinds{"global", "shared", "registers"};
  return record_names("store_in", {Name(kinds.at(static_cast<size_t>(memory)), where)});
}

Stage Stage::double_buffer(Where where) const {
  return record("double_buffer", {}, where);
}

Stage Stage::persistent(Where where) const {
  return record("persistent", {}, where);
}

Stage Stage::skip(Where where) const {
  return record("skip", {}, where);
}

Stage Stage::skip(const Name& index) const {
  return record_names("skip", {index});
}

Stage Stage::tensorize(const Name& rows, const Name& columns, const Name& depth) const {
  return record_names("tensorize", {rows, columns, depth});
}

Stage Stage::estimate(const Name& tensor, const Statistics& statistics) const {
  std::vector<Expr> all = arguments({tensor}, {statistics.entries});
  const auto state = [&](const char* fact, const auto& numbers) {
    std::vector<Expr> parts;
    parts.reserve(numbers.size());
    for (const auto number : numbers) {
      parts.emplace_back(number, tensor.where);
    }
    if (!parts.empty()) {
      all.push_back(detail::make_expr(
          {.kind = syntax::Kind::Call, .location = locate(tensor.where), .text = fact}, parts));
    }
  };
  state("slices", statistics.slices);
  state("degrees", statistics.degrees);
  state("skews", statistics.skews);
  state("fibers", statistics.fibers);
  for (const auto& [side, count] : statistics.blocks) {
    state("blocks", std::array{side, count});
  }
  return record("estimate", all, tensor.where);
}

Stage Stage::estimate(const Name& size, int64_t n) const {
  return record("estimate", arguments({size}, {n}), size.where);
}

Stage Stage::automatic(Where where) const {
  return record("auto", {}, where);
}

}  // namespace weft
