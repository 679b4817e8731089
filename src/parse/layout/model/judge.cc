#include "parse/layout/model/judge.h"

#include <utility>

#include "parse/layout/model/sieve.h"

namespace octavo::parsing::model {
namespace {

constexpr size_t max_voting_lines = 2;  // A block is told by how it begins.

using Chances = std::array<float, label_names.size()>;

struct Sieves {
  Sieve begins{trained_weights().begins};
  std::vector<Sieve> labels{trained_weights().labels.begin(), trained_weights().labels.end()};
};

const Sieves& trained_sieves() {
  static const Sieves sieves;
  return sieves;
}

// Code and mathematics are told by their fonts, and parted where the rules part them.
bool is_text(const SceneBlock& block) {
  return block.paragraph.setting == Paragraph::Setting::text;
}

void find_beginnings(const Scene& scene, const Features& features, std::span<Verdict> verdicts) {
  std::vector<size_t> open;
  std::vector<const float*> rows;
  for (size_t index = 0; index < scene.lines.size(); ++index) {
    const SceneLine& entry = scene.lines[index];
    const SceneBlock& block = scene.blocks[entry.block];
    const SceneBlock& previous = scene.blocks[scene.lines[index - (index > 0)].block];
    verdicts[index].begins = entry.line == &block.first();
    if (index > 0 && previous.column == block.column && is_text(block) && is_text(previous)) {
      open.push_back(index);
      rows.push_back(features.row(index).data());
    }
  }
  std::vector<float> chances(rows.size());
  trained_sieves().begins.predict({rows, features.width}, chances);
  for (size_t at = 0; at < open.size(); ++at) verdicts[open[at]].begins = chances[at] > 0.5F;
}

// The mean chances of the first lines of each block.
std::vector<Chances> weigh_blocks(const Features& features, std::span<const Verdict> verdicts) {
  std::vector<size_t> voters;  // How many each block has.
  std::vector<const float*> rows;
  for (size_t index = 0; index < verdicts.size(); ++index) {
    if (verdicts[index].begins) voters.push_back(0);
    if (voters.back() == max_voting_lines) continue;
    ++voters.back();
    rows.push_back(features.row(index).data());
  }
  std::vector<Chances> blocks(voters.size());
  std::vector<float> chances(rows.size());
  const Batches batches{rows, features.width};
  for (size_t label = 0; label < label_names.size(); ++label) {
    trained_sieves().labels[label].predict(batches, chances);
    const float* chance = chances.data();
    for (size_t block = 0; block < blocks.size(); ++block) {
      for (size_t voter = 0; voter < voters[block]; ++voter) {
        blocks[block][label] += *chance++ / voters[block];
      }
    }
  }
  return blocks;
}

void choose_label(Chances chances, Verdict& verdict) {
  const float title = std::exchange(chances[static_cast<size_t>(Label::title)], 0);
  const float heading = std::exchange(chances[static_cast<size_t>(Label::heading)], 0);
  verdict.heading_chance = heading;
  if (heading > 0.5F) {
    verdict.label = title > 0.5F ? Label::title : Label::heading;
    verdict.confidence = heading;
    return;
  }
  const auto best = std::ranges::max_element(chances);
  verdict.label = *best > 0.5F ? static_cast<Label>(best - chances.begin()) : Label::text;
  verdict.confidence = chances[static_cast<size_t>(verdict.label)];
}

}  // namespace

std::vector<Verdict> judge_lines(const Scene& scene, const Features& features) {
  std::vector<Verdict> verdicts(scene.lines.size(), {Judge::model});
  find_beginnings(scene, features, verdicts);
  const std::vector<Chances> blocks = weigh_blocks(features, verdicts);
  size_t begun = 0;
  for (Verdict& verdict : verdicts) {
    begun += verdict.begins;
    choose_label(blocks[begun - 1], verdict);
  }
  return verdicts;
}

Sample take_sample(const Scene& scene, const Features& features) {
  Sample sample{.features = features};
  for (const SceneLine& entry : scene.lines) {
    sample.boxes.push_back(scene.sheet.to_page(entry.line->box));
  }
  return sample;
}

}  // namespace octavo::parsing::model
