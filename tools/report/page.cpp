// Puts the parts of the report together. The page has no script, and refers to no other file.
#include <algorithm>
#include <numeric>

#include "codegen/lower/lower.h"
#include "schedule/print.h"
#include "tools/report/report.h"
#include "tools/report/style.h"
#include "tools/timing.h"

namespace weft::tools {
namespace {

/// With more groups than this, only the heaviest start unfolded.
constexpr size_t most_open_groups = 12;

std::string counted(size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

double total_of(const Work& work, const auto& measure) {
  double total = 0;
  for (const GroupWork& group : work.groups) {
    total += std::invoke(measure, group);
  }
  return total;
}

std::string intensity_of(double operations, double traffic) {
  return traffic > 0 ? in_thousands(operations / traffic) : "-";
}

Html header(const Report& report) {
  Html sizes;
  for (const Report::Size& size : report.sizes) {
    sizes += html("<li><code>{} = {}</code> {}</li>", size.name, size.value, size.origin);
  }
  const double operations = total_of(report.work, &GroupWork::operations);
  const double traffic = total_of(report.work, &GroupWork::traffic);
  const auto figure = [](const std::string& value, const std::string& meaning) {
    return html("<div><strong>{}</strong>{}</div>", value, meaning);
  };
  Html figures = figure(counted(report.graph.stages.size(), "stage"),
                        "in " + counted(report.graph.groups.size(), "group"));
  figures += figure(in_thousands(operations), "operations");
  figures += figure(in_bytes(traffic), "of traffic, at least");
  figures += report.profile ? figure(with_unit(report.seconds), "a call, measured")
                            : figure(intensity_of(operations, traffic), "operations per byte");
  const ir::Location& place = report.source.program.location;
  return html(R"(<header><h1>{}</h1><p>{} &middot; target {} ({}) &middot; {}</p>)"
              R"(<ul class="sizes">{}</ul><div class="figures">{}</div></header>)",
              report.source.program.name, place.file ? place.file->name : "", report.target.name,
              report.target.cpu, counted(report.threads, "thread"), sizes, figures);
}

Html bar(double part, double whole, const std::string& text) {
  return html(R"(<td class="bar" style="--part:{:.1f}%">{}</td>)",
              whole > 0 ? 100 * part / whole : 0, text);
}

Html traffic_table(const Report& report) {
  const double operations = total_of(report.work, &GroupWork::operations);
  const double traffic = total_of(report.work, &GroupWork::traffic);
  Html rows;
  for (size_t group = 0; group < report.work.groups.size(); ++group) {
    const GroupWork& work = report.work.groups[group];
    if (report.graph.groups[group].is_prepared) {
      continue;
    }
    Html cells = bar(work.traffic(), traffic, in_bytes(work.traffic()));
    cells += bar(work.operations, operations, in_thousands(work.operations));
    cells += html("<td>{}</td>", intensity_of(work.operations, work.traffic()));
    if (report.profile) {
      const double share = report.profile->share_of(report.graph.groups[group]);
      cells += bar(share, 1, with_unit(share * report.seconds));
    }
    rows += html(R"(<tr class="{}"><th><a href="#group{}">{}</a></th>{}</tr>)", colour_of(group),
                 group, report.name_of(group), cells);
  }
  return html(R"(<div class="scroll short"><table><thead><tr><th>Group</th><th>Traffic</th>)"
              "<th>Operations</th><th>Per byte</th>{}</tr></thead><tbody>{}</tbody></table></div>",
              Html{report.profile ? "<th>Time</th>" : ""}, rows);
}

Html method(const Report& report) {
  const std::string guesses =
      report.work.has_guesses
          ? fmt::format(" A loop whose length depends on data is taken to run {:.3g} times.",
                        report.guessed_length)
          : "";
  return html(
      "<p>Estimated from the loops, for one call. Traffic is the least that a group exchanges with "
      "the memory outside it. A math function counts as {} operations.{}</p>",
      operations_per_math_function, guesses);
}

const char* home_of(const BufferUse& buffer, const ir::Target& target) {
  const auto fits = [&](int64_t bytes) { return buffer.size <= static_cast<double>(bytes); };
  if (buffer.size == 0) {
    return "-";
  }
  if (fits(target.l2_bytes)) {
    return fits(target.l1_bytes) ? "L1" : "L2";
  }
  return fits(target.l3_bytes) ? "L3" : "memory";
}

Html buffer_table(const GroupWork& work, const ir::Target& target) {
  const auto amount = [](double bytes) { return bytes > 0 ? in_bytes(bytes) : "-"; };
  Html rows;
  for (const BufferUse& buffer : work.buffers) {
    rows +=
        html("<tr><th>{}</th><td>{}</td><td>{}</td><td>{}</td><td>{}</td>{}</tr>", buffer.name,
             amount(buffer.size), home_of(buffer, target), amount(buffer.loaded),
             amount(buffer.stored), bar(buffer.traffic, work.traffic(), amount(buffer.traffic)));
  }
  return work.buffers.empty()
             ? Html()
             : html(R"(<div class="scroll"><table><thead><tr><th>Buffer</th><th>Size</th>)"
                    "<th>Fits in</th><th>Read</th><th>Written</th><th>Traffic</th></tr></thead>"
                    "<tbody>{}</tbody></table></div>",
                    rows);
}

std::string members_of(const Report& report, const FusedGroup& group) {
  std::string text;
  for (const size_t member : group.members) {
    const std::optional<double> share =
        report.profile ? report.profile->shares[member] : std::nullopt;
    if (group.members.size() == 1) {
      return share ? with_unit(*share * report.seconds) : "";
    }
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ", report.graph.stages[member].label,
                        share ? " " + with_unit(*share * report.seconds) : "");
  }
  return text;
}

Html group_cards(const Report& report) {
  const auto weight = [&](size_t group) {
    const GroupWork& work = report.work.groups[group];
    return work.operations + work.traffic();
  };
  std::vector<size_t> open(report.graph.groups.size());
  std::iota(open.begin(), open.end(), 0);
  std::ranges::stable_sort(open, std::greater(), weight);
  open.resize(std::min(open.size(), most_open_groups));
  Html cards;
  for (size_t group = 0; group < report.graph.groups.size(); ++group) {
    // A link to something inside a folded `details` unfolds it.
    cards +=
        html(R"(<details class="card {}"{}><summary><code>{}</code> <span>{}</span></summary>)"
             R"(<div id="group{}">{}{}</div></details>)",
             colour_of(group), std::ranges::count(open, group) > 0 ? " open" : "",
             report.name_of(group), members_of(report, report.graph.groups[group]), group,
             group_listing(report, group), buffer_table(report.work.groups[group], report.target));
  }
  return cards;
}

Html appendix(const Report& report) {
  const auto part = [](const char* title, const Html& content) {
    return html(R"(<details class="card"><summary>{}</summary><div>{}</div></details>)", title,
                content);
  };
  const driver::Compilation& compilation = report.compilation;
  Html parts =
      part("The source",
           source_listing(schedule::to_string(report.source.kernel, report.source.schedule)));
  parts +=
      part("The complete schedule",
           source_listing(schedule::to_string(compilation.schedule, compilation.program.name)));
  if (!compilation.nest.prepare.empty()) {
    parts += part("The loops of the prepare step", loop_listing(compilation.nest.prepare));
  }
  if (compilation.variants->size() > 1) {
    parts += part("The loops for every size", loop_listing(compilation.nest.run));
  }
  return parts;
}

}  // namespace

Html whole_page(const Report& report) {
  const size_t variants = report.compilation.variants->size();
  Html page = html(
      "<!doctype html>\n"
      R"(<html lang="en"><head><meta charset="utf-8">)"
      R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
      R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; )"
      R"(style-src 'unsafe-inline'"><title>{} - Weft</title><style>{}</style></head><body>{})",
      report.source.program.name, Html{report_style}, header(report));
  page += html(
      R"(<div class="overview"><section><h2>Stages</h2><p>A box is one nest of loops, and )"
      R"(<code>+</code> marks what is inlined.{}</p><div class="scroll tall panel">{}</div></section>)",
      variants > 1 ? fmt::format(" Of {} schedules, this one runs at these sizes.", variants) : "",
      graph_figure(report.graph));
  page += html(
      R"(<div><section><h2>Roofline</h2><p>The roofs are nominal, for <code>f32</code> at 3 GHz. )"
      R"({}</p><div class="panel">{}</div></section>)",
      report.profile ? html("Each group is at its measured speed.")
                     : html("Each group is at its bound; <code>--profile</code> measures it."),
      roofline_figure(report));
  page += html("<section><h2>Memory traffic</h2>{}{}</section></div></div>", method(report),
               traffic_table(report));
  page += html(
      "<section><h2>Source, schedule and loops</h2><p>Read and Written count every use of an "
      "element, in a register or not.</p>{}</section>",
      group_cards(report));
  page += html("<section><h2>In full</h2>{}</section></body></html>\n", appendix(report));
  return page;
}

}  // namespace weft::tools
