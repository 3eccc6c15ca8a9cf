// The report's style sheet.
#pragma once

namespace weft::tools {

inline constexpr const char* report_style = R"css(
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --panel: #fff; --ink: #1c2330; --muted: #5d6779; --rule: #dde1e8;
  --edge: #8c96a8; --keyword: #6a3fb5; --speed: #b4470f; --remark: #22753f; --hue: #8c96a8;
  --mono: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12151b; --panel: #1a1f28; --ink: #e3e7ee; --muted: #9aa4b5; --rule: #2e3644;
    --edge: #717c90; --keyword: #bfa1f5; --speed: #f5a56f; --remark: #7fcf9b;
  }
}
.hue0 { --hue: #3b7dd8 } .hue1 { --hue: #e08a1e } .hue2 { --hue: #1fa187 }
.hue3 { --hue: #c75497 } .hue4 { --hue: #8a6fdb } .hue5 { --hue: #86a322 }
* { box-sizing: border-box; --tint: color-mix(in srgb, var(--hue) 13%, var(--panel)) }
body {
  max-width: 1280px; margin: 0 auto; padding: 28px clamp(12px, 3vw, 32px) 48px;
  background: var(--page); color: var(--ink); font: 14px/1.5 system-ui, sans-serif;
}
h1 { margin: 0; font: 700 26px/1.2 var(--mono); overflow-wrap: anywhere }
h2 { margin: 30px 0 6px; font-size: 17px }
h4, thead th { color: var(--muted); font-size: 11px; letter-spacing: .05em; text-transform: uppercase }
h4 { margin: 14px 0 6px }
p { margin: 4px 0 10px; color: var(--muted); overflow-wrap: anywhere }
p code { white-space: nowrap }
a { color: inherit; text-decoration: none }
th a:hover { text-decoration: underline }
code, .code, tbody th { font-family: var(--mono); font-size: 12.5px }

.sizes { display: flex; flex-wrap: wrap; gap: 6px; margin: 0 0 14px; padding: 0; list-style: none }
.sizes li { padding: 1px 10px; border: 1px solid var(--rule); border-radius: 12px; color: var(--muted) }
.sizes code { color: var(--ink) }
.figures { display: grid; grid-template-columns: repeat(4, 1fr); gap: 10px }
.figures div { padding: 10px 14px; color: var(--muted) }
.figures strong { display: block; color: var(--ink); font-size: 20px }
.figures div, .panel, .card, .short { background: var(--panel); border: 1px solid var(--rule); border-radius: 8px }
.overview, .beside { display: grid; gap: 0 20px }
.overview { grid-template-columns: minmax(0, 6fr) minmax(0, 5fr) }
.overview > section { display: flex; flex-direction: column }
.beside { grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); margin-bottom: 12px }
.panel { display: flex; padding: 10px; min-width: 0 }
.scroll { overflow: auto }
.tall { flex: auto; max-height: 880px }
.short { max-height: 300px }
@media (max-width: 860px) {
  .overview, .beside { grid-template-columns: minmax(0, 1fr) }
  
  .tall { max-height: 70vh }
  .figures { grid-template-columns: 1fr 1fr }
  .card th, .card td { padding: 5px 6px; font-size: 12px }
}

svg { display: block; flex: none; margin: auto; max-width: 100% }
svg text { fill: var(--muted) }
svg .name { fill: var(--ink); font: 700 12px var(--mono) }
.graph { font: 12px var(--mono) }
.graph marker { fill: var(--edge) }
.edge { fill: none; stroke: var(--edge); stroke-width: 1.3; marker-end: url(#tip) }
.edge.inner, .edge.back { stroke-width: 1 }
.edge.back { stroke-dasharray: 3 2 }
.group rect { fill: var(--tint); stroke: var(--hue); stroke-width: 1.3 }
.group:hover rect { stroke-width: 2.5 }
.group .heading { font: 700 9.5px system-ui, sans-serif; letter-spacing: .06em; text-transform: uppercase }
.input rect { fill: var(--page); stroke: var(--edge) }
.output rect { fill: var(--ink) }
.input text { fill: var(--ink); text-anchor: middle }
.output text { fill: var(--panel); text-anchor: middle }
.roofline { width: 100%; max-width: 500px; font-size: 11px }
.grid { stroke: var(--rule) }
.roof { fill: none; stroke: var(--ink); stroke-width: 1.8; stroke-linejoin: round }
.roof.faint { stroke: var(--edge); stroke-width: 1; stroke-dasharray: 5 3 }
.drop { stroke: var(--hue); stroke-dasharray: 2 3 }
.roofline circle { fill: var(--hue); stroke: var(--panel); stroke-width: 1.5 }

table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 10px; text-align: right; white-space: nowrap }
th:first-child { text-align: left }
tbody tr { border-top: 1px solid var(--rule) }
.short thead th { position: sticky; top: 0; background: var(--panel) }
.short tbody th::before {
  content: ""; display: inline-block; width: 9px; height: 9px; margin-right: 8px;
  border-radius: 2px; background: var(--hue);
}
.bar {
  width: 26%; 
  background: linear-gradient(to left, color-mix(in srgb, var(--hue) 30%, transparent) var(--part),
                              transparent 0) right / calc(100% - 8px) 64% no-repeat;
}

.card { margin: 8px 0; border-left: 4px solid var(--hue) }
.card > summary {
  padding: 8px 14px; cursor: pointer; overflow: hidden; text-overflow: ellipsis; white-space: nowrap;
}
.card .scroll { max-height: 420px }
.beside > :first-child { max-height: 600px; overflow: auto }
.card > summary code { font-size: 14px; font-weight: 700 }
.card > summary span { margin-left: 8px; color: var(--muted) }
.card > div { padding: 0 14px 12px; scroll-margin-top: 52px }
.reason { margin: 10px 0 3px; font-size: 13px }
h4 + .reason { margin-top: 0 }
.code { padding: 7px 10px; border-radius: 6px; background: var(--page); line-height: 1.55 }
.code + .code { margin-top: 4px }
.code div {
  min-height: 1.55em; padding-left: calc((var(--indent) + 2) * 1ch); text-indent: -2ch;
  overflow-wrap: anywhere;
}
.numbered div { position: relative; margin-left: 4.5ch }
.numbered div::before {
  content: attr(data-line); position: absolute; left: -4.5ch; color: var(--muted); text-indent: 0;
}
.loops .code { max-height: 560px; overflow: auto }
.loops .code div { min-width: calc((var(--indent) + 44) * 1ch) }
.code span { display: inline-block; text-indent: 0 }
.code b { font-weight: 400 }
.code .keyword { color: var(--keyword) }
.code .speed { color: var(--speed); font-weight: 700 }
.code i { color: var(--remark); font-style: normal }
)css";

}  // namespace weft::tools
