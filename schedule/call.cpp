#include "schedule/call.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/print_syntax.h"
#include "schedule/build_stages.h"

namespace weft::schedule {

using ir::Error;

syntax::Name Call::name(size_t position) const {
  const syntax::Expr& argument = directive.arguments[position];
  if (argument->kind != syntax::Kind::Name) {
    refuse_argument(position, fmt::format("expected a name, not `{}`", syntax::excerpt(argument)),
                    fmt::format("write `{}`", usage));
  }
  return {argument->text, argument->location};
}

int64_t Call::integer(size_t position, int64_t least, int64_t greatest) const {
  const syntax::Expr& argument = directive.arguments[position];
  const bool fits = argument->kind == syntax::Kind::Integer && argument->magnitude < (1ULL << 62);
  const int64_t value =
      static_cast<int64_t>(argument->magnitude) * (fits && argument->negative ? -1 : 1);
  if (!fits || value < least || value > greatest) {
    refuse_argument(position,
                    fmt::format("`{}` needs a whole number from {} to {} here, not `{}`",
                                directive.name.text, least, greatest, syntax::excerpt(argument)),
                    fmt::format("write `{}`", usage));
  }
  return value;
}

size_t Call::loop(size_t position) const {
  return loop_named(stage, name(position));
}

size_t Call::dimension(size_t position) const {
  const std::string wanted = name(position).text;
  std::vector<std::string> names;
  for (const ir::Binder& binder : stage.indices) {
    if (binder.index.name() == wanted) {
      return names.size();
    }
    names.push_back(binder.index.name());
  }
  refuse_argument(position, fmt::format("`{}` is not an index of {}", wanted, describe(stage)),
                  names.empty() ? "it has no indices" : "its indices are " + quoted_list(names));
}

ir::Symbol Call::tensor(size_t position) const {
  const std::string wanted = name(position).text;
  for (const auto& [symbol, tensor] : pipeline.program.tensors) {
    if (symbol.name() == wanted && !tensor.is_hidden && tensor.role != ir::Role::Scalar) {
      return tensor.padding ? tensor.padding->source : symbol;
    }
  }
  refuse_argument(position, fmt::format("there is no tensor named `{}`", wanted),
                  fmt::format("name a tensor that {} reads", describe(stage)));
}

Tail Call::tail(size_t position) const {
  const std::string word = position < count() ? name(position).text : "guard";
  if (word == "shift") {
    return Tail::Shift;
  }
  if (word == "round_up") {
    return Tail::RoundUp;
  }
  if (word != "guard") {
    refuse_argument(position, fmt::format("`{}` is not a tail", word),
                    "use `guard`, `shift` or `round_up`");
  }
  return Tail::Guard;
}

LoopReference Call::own_loop(size_t position) const {
  return {nullptr, position < count() ? name(position) : syntax::Name{"", location()}};
}

void Call::refuse(const std::string& reason, const std::string& remedy) const {
  throw Error(location(), reason, remedy);
}

void Call::refuse_argument(size_t position, const std::string& reason,
                           const std::string& remedy) const {
  const ir::Location& place = directive.arguments[position]->location;
  throw Error(place.file ? place : location(), reason, remedy);
}

size_t loop_named(const Stage& stage, const syntax::Name& name) {
  std::vector<std::string> names;
  for (const Loop& loop : stage.loops) {
    if (loop.variable.name() == name.text) {
      return names.size();
    }
    names.push_back(loop.variable.name());
  }
  for (const Stage* block = stage.block; block != nullptr; block = block->block) {
    if (block->loops.front().variable.name() == name.text) {
      throw Error(
          name.location,
          fmt::format("`{}` belongs to a `for` block, which runs its updates in order", name.text),
          fmt::format("schedule the free indices of {} instead", describe(stage)));
    }
  }
  std::string remedy = names.empty() ? "it has no loops" : "its loops are " + quoted_list(names);
  if (!reductions_of(stage).empty() || (stage.kind == StageKind::Definition && !stage.reduction)) {
    remedy += "; a reduction that is not its only one, or that the schedule names, is the stage `" +
              stage.name + ".reduction(n)`";
  }
  throw Error(name.location, fmt::format("{} has no loop `{}`", describe(stage), name.text),
              remedy);
}

std::string quoted_list(const std::vector<std::string>& names) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) {
      text += i + 1 == names.size() ? " and " : ", ";
    }
    text += "`" + names[i] + "`";
  }
  return text;
}

}  // namespace weft::schedule
