// The examples that end each --help.
#pragma once

#include <string_view>
#include <utility>

namespace octavo::app {

// By the name of the command, or of the group of commands.
inline constexpr std::pair<std::string_view, std::string_view> help_examples[] = {
    {"octavo", R"(
  octavo ingest papers -o out
  octavo search out "Why is Venus hotter than Mercury?"
  octavo parse report.pdf > report.md
  octavo ingest --help)"},
    {"ingest", R"(
  octavo ingest papers -o out
  octavo ingest papers new.pdf -o out --ocr never --jobs 4
  octavo ingest papers -o out --prune --keep json
  octavo ingest out/parsed -o short --chunk-tokens 128 --overlap 16
  octavo ingest papers -o out --model intfloat/e5-small-v2 --device cuda)"},
    {"search", R"(
  octavo search out "Why is Venus hotter than Mercury?"
  octavo search out "restore one file" -k 20 --json)"},
    {"status", R"(
  octavo status out)"},
    {"parse", R"(
  octavo parse report.pdf > report.md
  octavo parse papers -o parsed --format json --images
  octavo parse scan.pdf --pages 1-3,7 --ocr always --ocr-lang eng+fra)"},
    {"embed", R"(
  octavo embed texts.jsonl -o vectors.npy
  echo '"a sentence"' | octavo embed - -o vectors.npy --model ./my-model)"},
    {"serve", R"(
  octavo serve
  OCTAVO_API_KEY=secret octavo serve --host 0.0.0.0 --port 8080 --index out)"},
    {"queue", R"(
  octavo queue stats tasks
  octavo queue dead tasks
  octavo queue retry tasks)"},
    {"stats", R"(
  octavo queue stats tasks)"},
    {"dead", R"(
  octavo queue dead tasks)"},
    {"retry", R"(
  octavo queue retry tasks
  octavo queue retry tasks 17 42)"},
    {"models", R"(
  octavo models pull sentence-transformers/all-MiniLM-L6-v2
  octavo models list)"},
    {"pull", R"(
  octavo models pull sentence-transformers/all-MiniLM-L6-v2
  HF_HOME=/srv/models octavo models pull intfloat/e5-small-v2)"},
    {"list", R"(
  octavo models list)"},
    {"info", R"(
  octavo info)"},
    {"completion", R"(
  source <(octavo completion bash)    # in ~/.bashrc
  source <(octavo completion zsh)     # in ~/.zshrc, after compinit
  octavo completion fish > ~/.config/fish/completions/octavo.fish)"},
};

}  // namespace octavo::app
