// Where blocks begin and what they are, by the trained forests.
#pragma once

#include <vector>

#include "parse/layout/model/features.h"

namespace octavo::parsing::model {

// One for each line of the scene.
std::vector<Verdict> judge_lines(const Scene& scene, const Features& features);

// What the model is given of a page, for training.
struct Sample {
  std::vector<Box> boxes;  // Of the lines, on the page.
  Features features;
};

Sample take_sample(const Scene& scene, const Features& features);

}  // namespace octavo::parsing::model
