#include "ir/print.h"

#include <fmt/core.h>

#include <span>

namespace weft::ir {
namespace {

constexpr int atom_precedence = 12;

int precedence(Op op) {
  switch (op) {
    case Op::If:
      return 0;
    case Op::Or:
      return 1;
    case Op::And:
      return 2;
    case Op::Not:
      return 3;
    case Op::BitOr:
      return 5;
    case Op::BitXor:
      return 6;
    case Op::BitAnd:
      return 7;
    case Op::ShiftLeft:
    case Op::ShiftRight:
      return 8;
    case Op::Add:
    case Op::Sub:
      return 9;
    case Op::Mul:
    case Op::Div:
    case Op::FloorDiv:
    case Op::Mod:
      return 10;
    case Op::Neg:
    case Op::BitNot:
      return 11;
    default:
      return is_comparison(op) ? 4 : atom_precedence;
  }
}

std::string constant_text(const Expr& expr) {
  if (expr.type().is_bool()) {
    return expr->integer != 0 ? "true" : "false";
  }
  if (expr.type().is_float()) {
    const std::string digits = expr.type().scalar == Scalar::F64
                                   ? fmt::format("{}", expr->real)
                                   : fmt::format("{}", static_cast<float>(expr->real));
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
  }
  return expr.type().is_unsigned() ? std::to_string(static_cast<uint64_t>(expr->integer))
                                   : std::to_string(expr->integer);
}

class ExprPrinter {
 public:
  std::string print(const Expr& expr, int context = 0) {
    if (--nodes_left_ < 0) {
      return "...";
    }
    const int own = precedence(expr.op());
    const std::string text = own == atom_precedence ? atom(expr) : operation(expr, own);
    return own < context ? "(" + text + ")" : text;
  }

  std::string list(std::span<const Expr> exprs) {
    std::string text;
    for (const Expr& expr : exprs) {
      text += (text.empty() ? "" : ", ") + print(expr);
    }
    return text;
  }

 private:
  std::string operation(const Expr& expr, int own) {
    if (expr.op() == Op::If) {
      return fmt::format("if {} then {} else {}", print(expr.arg(0), 1), print(expr.arg(1), 1),
                         print(expr.arg(2)));
    }
    if (expr.args().size() == 1) {
      return fmt::format("{}{}{}", spelling(expr.op()), expr.op() == Op::Not ? " " : "",
                         print(expr.arg(0), own));
    }
    const std::string left = print(expr.arg(0), is_comparison(expr.op()) ? own + 1 : own);
    return fmt::format("{} {} {}", left, spelling(expr.op()), print(expr.arg(1), own + 1));
  }

  std::string atom(const Expr& expr) {
    switch (expr.op()) {
      case Op::Constant:
        return constant_text(expr);
      case Op::Var:
      case Op::Read:
        return expr.symbol().name();
      case Op::Text:
        return '"' + expr.symbol().name() + '"';
      case Op::Cast:
        return fmt::format("{}({})", to_string(expr.type()), print(expr.arg(0)));
      case Op::Bitcast:
        return fmt::format("bitcast({}, {})", to_string(expr.type()), print(expr.arg(0)));
      case Op::Access:
        return expr.symbol().name() + (expr.args().empty() ? "" : "[" + list(expr.args()) + "]");
      case Op::Load:
        return fmt::format("{}[{}{}]", expr.symbol().name(), print(expr.arg(0)),
                           expr.args().size() > 1 ? " where " + print(expr.arg(1)) : "");
      case Op::Reduce:
        return reduction(as_reduction(expr));
      case Op::Ramp:
      case Op::Broadcast:
        return fmt::format("{}{}({})", spelling(expr.op()), expr.type().lanes, list(expr.args()));
      case Op::VectorReduce:
        return fmt::format("reduce_lanes({}, {})", spelling(static_cast<Op>(expr->integer)),
                           print(expr.arg(0)));
      case Op::Call:
        return fmt::format("{}({})", expr.symbol().name(), list(expr.args()));
      default:
        return fmt::format("{}({})", spelling(expr.op()), list(expr.args()));
    }
  }

  std::string reduction(const Reduction& reduction) {
    std::string binders;
    for (const Binder& binder : reduction.binders) {
      binders += fmt::format("{}{} in {}..{}", binders.empty() ? "" : ", ", binder.index.name(),
                             print(binder.begin), print(binder.end));
    }
    return fmt::format("{}[{}]({})", spelling(reduction.reducer), binders, print(reduction.body));
  }

  int nodes_left_ = 2000;
};

class BlockPrinter {
 public:
  std::string text;

  void block(const Block& body) {
    for (const Stmt& stmt : body) {
      std::visit(*this, stmt.node);
    }
  }

  void nested(const std::string& header, const Block& body) {
    line(header + ":");
    ++depth_;
    block(body);
    --depth_;
  }

  void operator()(const Let& let) {
    line(fmt::format("let {} = {}", let.name.name(), to_string(let.value)));
  }
  void operator()(const Declare& declare) {
    line(fmt::format("var {} = {}", declare.name.name(), to_string(declare.initial)));
  }
  void operator()(const Assign& assign) {
    line(fmt::format("{} = {}", assign.name.name(), to_string(assign.value)));
  }
  void operator()(const Allocate& allocate) {
    line(fmt::format("allocate {}: {}[{}]", allocate.buffer.name(),
                     to_string(allocate.buffer.type()), ExprPrinter().list(allocate.extents)));
  }
  void operator()(const Store& store) {
    line(fmt::format("{}{}{}[{}] {}= {}{}", store.atomic ? "atomic " : "",
                     store.streaming ? "stream " : "", store.buffer.name(), to_string(store.index),
                     store.combine ? spelling(*store.combine) : "", to_string(store.value),
                     store.mask ? " where " + to_string(store.mask) : ""));
  }
  void operator()(const Prefetch& prefetch) {
    line(fmt::format("prefetch {}[{}]", prefetch.buffer.name(), to_string(prefetch.index)));
  }
  void operator()(const For& loop) {
    std::string kind = loop.kind == LoopKind::Parallel ? "parallel " : "";
    if (loop.kind == LoopKind::Vectorized || loop.kind == LoopKind::Unrolled) {
      kind = fmt::format("{}({}) ", loop.kind == LoopKind::Unrolled ? "unrolled" : "vectorized",
                         loop.limit);
    }
    if (loop.gpu.is_within_block()) {
      kind = fmt::format("{}({}) ", loop.gpu.unit == GpuUnit::Threads ? "threads" : "lanes",
                         loop.limit);
    } else if (loop.gpu.unit == GpuUnit::Blocks) {
      kind = "blocks ";
    }
    nested(fmt::format("{}for {} in {}..{}", kind, loop.index.name(), to_string(loop.begin),
                       to_string(loop.end)),
           loop.body);
  }
  void operator()(const While& loop) { nested("while " + to_string(loop.condition), loop.body); }
  void operator()(const Break& /*unused*/) { line("break"); }
  void operator()(const Branch& branch) {
    nested("if " + to_string(branch.condition), branch.then_body);
    if (!branch.else_body.empty()) {
      nested("else", branch.else_body);
    }
  }
  void operator()(const Evaluate& evaluate) { line(to_string(evaluate.call)); }
  void operator()(const Fail& fail) {
    std::string message;
    for (const auto& piece : fail.message) {
      const auto* value = std::get_if<Expr>(&piece);
      message += value != nullptr ? "{" + to_string(*value) + "}" : std::get<std::string>(piece);
    }
    line(fmt::format("fail \"{}\"", message));
  }
  void operator()(const Return& result) { line("return " + to_string(result.status)); }
  void operator()(const Comment& comment) { line("# " + comment.text); }

 private:
  void line(const std::string& content) { text += std::string(2 * depth_, ' ') + content + "\n"; }

  size_t depth_ = 0;
};

}  // namespace

std::string to_string(const Expr& expr) {
  return expr ? ExprPrinter().print(expr) : "?";
}

std::string to_string(const Block& block) {
  BlockPrinter printer;
  printer.block(block);
  return printer.text;
}

std::string to_string(const Module& module) {
  BlockPrinter printer;
  for (const Function& function : module.functions) {
    std::string arguments;
    for (const Argument& argument : function.arguments) {
      arguments += fmt::format("{}{}: {}{}", arguments.empty() ? "" : ", ", argument.symbol.name(),
                               to_string(argument.symbol.type()), argument.is_buffer ? "[]" : "");
    }
    printer.nested(fmt::format("function {}({})", function.name, arguments), function.body);
  }
  return printer.text;
}

}  // namespace weft::ir
