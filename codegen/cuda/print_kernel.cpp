#include "codegen/cuda/print_kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include "codegen/cuda/accesses.h"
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
      }
    }
    code_ = fmt::format("extern \"C\" __global__ void __launch_bounds__({})\n", kernel_.threads);
    braced(fmt::format("{}({})", kernel_.name, fmt::join(parameters, ", ")), [&] {
      if (kernel_.threads > 1) {
        line("const int thread = threadIdx.x;");
      }
      print(kernel_.body);
    });
    return std::move(code_);
  }

 private:
  /// Breaks a long line after the operator or comma that is in the fewest parentheses.
  void line(std::string_view text, bool continues = false) {
    const size_t indent = 2 * depth_ + (continues ? 4 : 0);
    const size_t room = line_width - std::min(indent, line_width / 2);
    size_t best = text.size();
    int best_nesting = INT32_MAX;
    int nesting = 0;
    for (size_t at = 1;
         text.size() > room && at < text.size() && (at <= room || best == text.size()); ++at) {
      const char last = text[at - 1];
      nesting += (last == '(' || last == '[' ? 2 : 0) - (last == ')' || last == ']' ? 2 : 0);
      const bool may_break = text[at] == ' ' && at >= room / 3 &&
                             std::string_view(",+-*?:&|;").find(last) != std::string_view::npos;
      if (may_break && nesting + (last == '*' ? 1 : 0) <= best_nesting) {
        best = at;
        best_nesting = nesting + (last == '*' ? 1 : 0);
      }
    }
    code_.append(indent, ' ').append(text.substr(0, best)).append("\n");
    if (best < text.size()) {
      line(text.substr(best + 1), true);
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
    line(buffer.memory == MemoryKind::Shared
             ? fmt::format("const weft::Shared<{0}> {1} = weft::shared<{0}>({2}, {3});", type, name,
                           kernel_.buffers.at(buffer.buffer).shared_offset, size)
             : fmt::format("{} {}[{}];", type, name, size));
  }

  void print_node(const Store& store) {
    const std::string value = text_(store.value).code;
    if (store.atomic) {
      line(fmt::format("weft::atomic_{}<{}>({}, {});", atomic_name(*store.combine),
                       stored_type(store.buffer.type()),
                       text_(element_address(store.buffer, store.index)).code, value));
    } else {
      line(fmt::format("{}[{}] = {};", names_.of(store.buffer), text_(store.index).code, value));
    }
  }

  void print_node(const Evaluate& evaluate) { line(text_(evaluate.call).code + ";"); }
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

  void print_node(const For& loop) {
    if (loop.gpu.is_within_block()) {
      print_thread_loop(loop);
    } else if (loop.limit > 0) {
      print_unrolled(loop);
    } else {
      print_counted(loop);
    }
  }

  /// A bound is evaluated once.
  Text bound(const For& loop, const Expr& value, const char* suffix) {
    if (!value->reads_memory) {
      return text_(value);
    }
    const Symbol name(loop.index.name() + suffix, Scalar::Index);
    define(name, text_(value));
    return text_(var(name));
  }

  /// The body, for a value of the index that is in the loop's range.
  void print_if_in_range(const For& loop, const Text& index, const Text& begin, const Text& end) {
    std::vector<std::string> tests;
    if (index.range.least < begin.range.greatest) {
      tests.push_back(index.code + " >= " + begin.as(Precedence::Sum));
    }
    if (index.range.greatest >= end.range.least) {
      tests.push_back(index.code + (end.code == "1" ? " == 0" : " < " + end.as(Precedence::Sum)));
    }
    if (tests.empty()) {
      print(loop.body);
    } else {
      braced(fmt::format("if ({})", fmt::join(tests, " && ")), [&] { print(loop.body); });
    }
  }

  void print_thread_loop(const For& loop) {
    const Text begin = text_(loop.begin);
    const Text end = text_(loop.end);
    Expr coordinate =
        loop.gpu.stride > 1 ? floor_divide(thread_number(), loop.gpu.stride) : thread_number();
    if (loop.gpu.wraps && loop.gpu.stride * loop.limit < kernel_.threads) {
      coordinate = make(Op::Mod, {coordinate, index_constant(loop.limit)});
    }
    if (!symbols_in(loop.body).contains(loop.index)) {
      print_if_in_range(loop, text_(coordinate), begin, end);
      return;
    }
    const Text index = text_(coordinate);
    // Nests that follow each other name the same coordinate once.
    if (!names_.share(loop.index, index.code)) {
      define(loop.index, index);
      names_.remember(loop.index, index.code);
    }
    text_.set_range(loop.index, index.range);
    const Text named = text_(var(loop.index));
    text_.set_range(loop.index, {0, static_cast<double>(loop.limit - 1)});
    print_if_in_range(loop, named, begin, end);
  }

  /// Registers need constant indices, so each copy tests whether it is to run.
  void print_unrolled(const For& loop) {
    const Text begin = bound(loop, loop.begin, "_begin");
    const Text end = bound(loop, loop.end, "_end");
    const Range range{std::max(begin.range.least, 0.0),
                      std::min<double>(end.range.greatest, loop.limit) - 1};
    const size_t mark = names_.mark();
    text_.set_range(loop.index, range);
    line("#pragma unroll");
    braced(fmt::format("for (int {0} = {1}; {0} < {2}; ++{0})", names_.declare(loop.index),
                       static_cast<int64_t>(range.least), static_cast<int64_t>(range.greatest) + 1),
           [&] { print_if_in_range(loop, text_(var(loop.index)), begin, end); });
    names_.release(mark);
  }

  /// Blocks stride through their loop, so that any grid is right.
  void print_counted(const For& loop) {
    const Text begin = text_(loop.begin);
    const Text end = bound(loop, loop.end, "_end");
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
      step = fmt::format("{} += gridDim.{}", name, dimension);
    }
    braced(fmt::format("for ({} {} = {}; {} < {}; {})", is_int ? "int" : "i64", name, first, name,
                       end.as(Precedence::Sum), step),
           [&] { print(loop.body); });
    block_depth_ -= is_grid ? 1 : 0;
    names_.release(mark);
  }

  const Kernel& kernel_;
  Names names_;
  ExpressionPrinter text_;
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
