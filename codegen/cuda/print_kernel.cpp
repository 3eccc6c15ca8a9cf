#include "codegen/cuda/print_kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include <array>
#include "codegen/cuda/accesses.h"
#include "codegen/cuda/plain_bounds.h"
#include "codegen/cuda/print_expression.h"
#include "codegen/lower/gpu_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

constexpr size_t line_width = 100;

std::string stored_type(Type type) {
  return type.is_bool() ? "u8" : cuda_type(type);
}

std::string_view atomic_name(Op combine) {
  switch (combine) {
    case Op::Add:
      return "add";
    case Op::Mul:
      return "mul";
    case Op::BitAnd:
      return "and";
    case Op::BitOr:
      return "or";
    default:
      return spelling(combine);
  }
}

/// The space to break a line at: after the loosest operator in the fewest brackets.
size_t best_break(std::string_view text, size_t room) {
  constexpr auto operators = std::to_array<std::string_view>(
      {";", " =", ",", " ?", " :", "||", "&&", " <", "<=", " +", " -", " *"});
  size_t best = text.size();
  int64_t least_cost = INT64_MAX;
  int64_t nesting = 0;
  for (size_t at = 1; text.size() > room && at < text.size() && (at <= room || best == text.size());
       ++at) {
    const char last = text[at - 1];
    // Only the brackets of a template touch the word before them.
    const bool touches = at > 1 && std::isalnum(static_cast<unsigned char>(text[at - 2])) != 0;
    nesting += (last == '(' || last == '[' ? 1 : 0) - (last == ')' || last == ']' ? 1 : 0);
    nesting += touches ? (last == '<' ? 8 : 0) - (last == '>' ? 8 : 0) : 0;
    const auto* found = std::ranges::find_if(
        operators, [&](std::string_view one) { return text.substr(0, at).ends_with(one); });
    const int64_t cost = nesting * std::ssize(operators) + (found - operators.begin());
    if (text[at] == ' ' && at >= room / 4 && found != operators.end() && cost <= least_cost) {
      best = at;
      least_cost = cost;
    }
  }
  return best;
}

/// The operands of a nest of one operation.
void add_operands(const Expr& expr, Op op, std::vector<Expr>& operands) {
  if (expr.op() != op) {
    operands.push_back(expr);
  }
  for (const Expr& arg : expr.op() == op ? expr.args() : std::vector<Expr>()) {
    add_operands(arg, op, operands);
  }
}

class KernelPrinter {
 public:
  explicit KernelPrinter(const Kernel& kernel) : kernel_(kernel), text_(names_, kernel.threads) {}

  std::string print(const std::set<Symbol>& sizes, const std::set<Symbol>& written) {
    std::vector<std::string> parameters;
    for (const auto& [symbol, is_buffer] : kernel_.arguments) {
      const std::string type =
          is_buffer ? fmt::format("weft::Global<{}{}>", written.contains(symbol) ? "" : "const ",
                                  stored_type(symbol.type()))
                    : cuda_type(symbol.type());
      parameters.push_back(type + " " + names_.declare(symbol));
      if (sizes.contains(symbol)) {
        text_.set_range(symbol, {.least = 0});
        sizes_.push_back(names_.of(symbol));
      }
    }
    // Left to itself, the assembler spills a little to fit one more block. The edges of a pipelined
    // tile of unknown size are what tips it over, and a spill would be in its inner loop.
    const bool is_crowded = !sizes_.empty() && is_pipelined();
    // Nor is there a block to gain if the grid has one, or is sized to what fits.
    const bool takes_all_registers = is_crowded || kernel_.grid.empty() || kernel_.barrier;
    code_ = fmt::format("extern \"C\" __global__ void __launch_bounds__({}{})\n", kernel_.threads,
                        takes_all_registers ? ", 1" : "");
    forgets_at_barriers_ = is_pipelined() && kernel_.barrier && kernel_.threads > 1;
    braced(fmt::format("{}({})", kernel_.name, fmt::join(parameters, ", ")), [&] {
      if (kernel_.threads > 1) {
        line(forgets_at_barriers_ ? "int thread = threadIdx.x;"
                                  : "const int thread = threadIdx.x;");
      }
      print(kernel_.body);
    });
    return std::move(code_);
  }

 private:
  bool is_pipelined() const {
    bool found = false;
    for_each_stmt(kernel_.body, [&](const Stmt& stmt) {
      const auto* evaluate = std::get_if<Evaluate>(&stmt.node);
      found =
          found || (evaluate != nullptr && evaluate->call.symbol().name() == "weft::commit_copies");
    });
    return found;
  }

  void line(std::string_view text, bool continues = false) {
    const size_t indent = 2 * depth_ + (continues ? 4 : 0);
    const size_t end = best_break(text, line_width - std::min(indent, line_width / 2));
    code_.append(indent, ' ').append(text.substr(0, end)).append("\n");
    if (end < text.size()) {
      line(text.substr(end + 1), true);
    }
  }

  void inside(const std::function<void()>& body) {
    const size_t mark = names_.mark();
    ++depth_;
    body();
    --depth_;
    names_.release(mark);
  }

  void braced(const std::string& header, const std::function<void()>& body) {
    line(header + " {");
    inside(body);
    line("}");
  }

  void print(const Block& block) {
    for (const Stmt& stmt : block) {
      std::visit([&](const auto& node) { print_node(node); }, stmt.node);
    }
  }

  template <typename Other>
  void print_node(const Other& /*unused*/) {
    internal_error("this statement cannot be in a CUDA kernel");
  }

  void print_node(const Comment& comment) {
    std::string text = comment.text;
    std::ranges::replace_if(
        text, [](unsigned char c) { return std::isprint(c) == 0 || c == '\\' || c == '?'; }, ' ');
    code_.append(2 * depth_, ' ').append("// ").append(text).append("\n");
  }

  void print_node(const Let& let) { define(let.name, text_(let.value)); }

  void define(const Symbol& name, const Text& value) {
    const bool is_int = name.type().is_index() && value.range.fits_int();
    if (name.type().is_index()) {
      text_.set_range(name, value.range);
    }
    line(fmt::format("const {} {} = {};", is_int ? "int" : cuda_type(name.type()),
                     names_.declare(name), value.code));
  }

  void print_node(const Declare& declare) {
    const std::string initial = text_(declare.initial).code;
    line(fmt::format("{} {} = {};", cuda_type(declare.name.type()), names_.declare(declare.name),
                     initial));
  }

  void print_node(const Assign& assign) {
    line(fmt::format("{} = {};", names_.of(assign.name), text_(assign.value).code));
  }

  void print_node(const Allocate& buffer) {
    const std::string type = stored_type(buffer.buffer.type());
    const std::string& name = names_.declare(buffer.buffer);
    const int64_t size = buffer.extents.front()->integer;
    if (buffer.memory == MemoryKind::Shared) {
      line(fmt::format("const weft::Shared<{0}> {1} = weft::shared<{0}>({2}, {3});", type, name,
                       kernel_.buffers.at(buffer.buffer).shared_offset, size));
    } else if (size == 1) {
      text_.set_scalar(buffer.buffer);
      line(fmt::format("{} {};", type, name));
    } else {
      registers_.insert(buffer.buffer);
      line(fmt::format("{} {}[{}];", type, name, size));
    }
  }

  void print_node(const Store& store) {
    const std::string value = text_(store.value).code;
    if (store.atomic) {
      line(fmt::format("weft::atomic_{}<{}>({}, {});", atomic_name(*store.combine),
                       stored_type(store.buffer.type()),
                       text_(element_address(store.buffer, store.index)).code, value));
    } else {
      line(fmt::format("{} = {};", text_.element(store.buffer, store.index), value));
    }
  }

  void print_node(const Evaluate& evaluate) {
    line(text_(evaluate.call).code + ";");
    if (forgets_at_barriers_ && evaluate.call.symbol().name() == "weft::grid_barrier") {
      line(fmt::format("weft::forget(thread{}{});", sizes_.empty() ? "" : ", ",
                       fmt::join(sizes_, ", ")));
    }
  }

  void print_node(const Break& /*unused*/) { line("break;"); }
  void print_node(const Return& /*unused*/) { line("return;"); }

  void print_node(const While& loop) {
    braced(fmt::format("while ({})", text_(loop.condition).code), [&] { print(loop.body); });
  }

  void print_node(const Branch& branch, std::string_view lead = "") {
    line(fmt::format("{}if ({}) {{", lead, text_(branch.condition).code));
    inside([&] { print(branch.then_body); });
    if (branch.else_body.size() == 1 && std::holds_alternative<Branch>(branch.else_body[0].node)) {
      print_node(std::get<Branch>(branch.else_body[0].node), "} else ");
      return;
    }
    if (!branch.else_body.empty()) {
      line("} else {");
      inside([&] { print(branch.else_body); });
    }
    line("}");
  }

  /// An edge's loop is unrolled only if registers need that, or to start its threads' loads at
  /// once.
  void print_node(const For& loop) {
    if (loop.gpu.is_within_block()) {
      print_thread_loop(loop);
    } else if (loop.limit > 0 &&
               (as_integer(loop.end - loop.begin) || has_threads(loop) || picks_registers(loop))) {
      print_unrolled(loop);
    } else {
      print_counted(loop);
    }
  }

  /// A bound is evaluated once.
  Expr bound(const For& loop, const Expr& value, const char* suffix) {
    if (!value->reads_memory) {
      return value;
    }
    const Symbol name(loop.index.name() + suffix, Scalar::Index);
    define(name, text_(value));
    return var(name);
  }

  /// The body, if `index` is in [begin, end). Only what its own range leaves open is tested.
  void print_if_in_range(const For& loop, const Expr& value, const Expr& begin, const Expr& end) {
    const Text index = text_(value);
    std::vector<Expr> begins;
    std::vector<Expr> ends;
    add_operands(begin, Op::Max, begins);
    add_operands(end, Op::Min, ends);
    std::vector<std::string> tests;
    for (const Expr& one : begins) {
      if (const Text least = text_(one); index.range.least < least.range.greatest) {
        tests.push_back(index.code + " >= " + least.as(Precedence::Sum));
      }
    }
    for (const Expr& one : ends) {
      if (const Text past = text_(one); index.range.greatest >= past.range.least) {
        tests.push_back(past.code == "1" ? index.code + " == 0" : text_(is_below(value, one)).code);
      }
    }
    if (loop.gpu.is_within_block()) {
      text_.set_range(loop.index, {0, static_cast<double>(loop.limit - 1)});
    }
    if (tests.empty()) {
      print(loop.body);
    } else {
      braced(fmt::format("if ({})", fmt::join(tests, " && ")), [&] { print(loop.body); });
    }
  }

  static bool has_loops(const Block& body) {
    bool found = false;
    for_each_stmt(body, [&](const Stmt& stmt) {
      found = found || std::holds_alternative<While>(stmt.node) ||
              std::holds_alternative<For>(stmt.node);
    });
    return found;
  }

  static bool has_threads(const For& loop) {
    return std::ranges::any_of(loop.body, is_thread_loop);
  }

  bool picks_registers(const For& loop) const {
    bool found = false;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
      const auto* evaluate = std::get_if<Evaluate>(&stmt.node);
      for (const Expr& arg : evaluate != nullptr ? evaluate->call.args() : std::vector<Expr>()) {
        found = found || (uses(arg, loop.index) && uses_any(arg, registers_));
      }
    });
    for_each_access(loop.body, [&](const Access& access) {
      found = found || (registers_.contains(access.buffer) && uses(access.index, loop.index));
    });
    return found;
  }

  void print_thread_loop(const For& loop) {
    Expr coordinate =
        loop.gpu.stride > 1 ? floor_divide(thread_number(), loop.gpu.stride) : thread_number();
    if (loop.gpu.wraps && loop.gpu.stride * loop.limit < kernel_.threads) {
      coordinate = make(Op::Mod, {coordinate, index_constant(loop.limit)});
    }
    if (!symbols_in(loop.body).contains(loop.index)) {
      print_if_in_range(loop, coordinate, loop.begin, loop.end);
      return;
    }
    const Text index = text_(coordinate);
    // Nests that follow each other name the same coordinate once.
    if (!names_.share(loop.index, index.code)) {
      define(loop.index, index);
      names_.remember(loop.index, index.code);
    }
    text_.set_range(loop.index, index.range);
    print_if_in_range(loop, var(loop.index), loop.begin, loop.end);
  }

  /// Registers need constant indices, so each copy tests whether it is to run.
  void print_unrolled(const For& loop) {
    const Expr begin = bound(loop, loop.begin, "_begin");
    const Expr end = bound(loop, loop.end, "_end");
    const auto limit = static_cast<double>(loop.limit);
    const Range range{std::clamp(text_(begin).range.least, 0.0, limit),
                      std::clamp(text_(end).range.greatest, 0.0, limit) - 1};
    const size_t mark = names_.mark();
    text_.set_range(loop.index, range);
    line("#pragma unroll");
    braced(fmt::format("for (int {0} = {1}; {0} < {2}; ++{0})", names_.declare(loop.index),
                       static_cast<int64_t>(range.least), static_cast<int64_t>(range.greatest) + 1),
           [&] { print_if_in_range(loop, var(loop.index), begin, end); });
    names_.release(mark);
  }

  /// Blocks stride through their loop, so that any grid is right.
  void print_counted(const For& loop) {
    const Text begin = text_(loop.begin);
    const Text end = text_(bound(loop, loop.end, "_end"));
    const bool is_grid = loop.gpu.unit == GpuUnit::Blocks;
    Range range{begin.range.least, std::max(end.range.greatest - 1, begin.range.least)};
    // The counter goes one step further, and a grid is no wider than its loop.
    const bool is_int = begin.range.fits_int() &&
                        Range{range.least, 2 * range.greatest + 2}.fits_int() &&
                        (!is_grid || range.greatest < 1 << 16);
    range.greatest = is_int ? range.greatest : Range().greatest;
    text_.set_range(loop.index, range);
    const size_t mark = names_.mark();
    const std::string name = names_.declare(loop.index);
    std::string first = begin.code;
    std::string step = "++" + name;
    if (is_grid) {
      const char dimension = "xyz"[kernel_.grid.size() - ++block_depth_];
      first = first == "0"
                  ? fmt::format("blockIdx.{}", dimension)
                  : fmt::format("{} + i64(blockIdx.{})", begin.as(Precedence::Sum), dimension);
      first = kernel_.barrier && begin.code != "0" ? fmt::format("weft::first_task({})", begin.code)
                                                   : first;
      step = fmt::format("{} += gridDim.{}", name, dimension);
    }
    // What NVIDIA's compiler unrolls in any one stage would take its registers from all of them.
    if (kernel_.barrier) {
      line(has_loops(loop.body) ? "#pragma unroll 1" : "#pragma unroll 4");
    }
    braced(fmt::format("for ({} {} = {}; {} < {}; {})", is_int ? "int" : "i64", name, first, name,
                       end.as(Precedence::Sum), step),
           [&] { print(loop.body); });
    block_depth_ -= is_grid ? 1 : 0;
    names_.release(mark);
  }

  const Kernel& kernel_;
  std::vector<std::string> sizes_;
  bool forgets_at_barriers_ = false;
  Names names_;
  ExpressionPrinter text_;
  std::set<Symbol> registers_;
  std::string code_;
  size_t depth_ = 0;
  size_t block_depth_ = 0;
};

}  // namespace

std::string print_kernel(const Kernel& kernel, const std::set<Symbol>& sizes,
                         const std::set<Symbol>& written) {
  return KernelPrinter(kernel).print(sizes, written);
}

}  // namespace weft::codegen::cuda
