#include <gtest/gtest.h>

#include "parse/repair/text_layer.h"

namespace octavo::parsing {
namespace {

// The true size is reckoned from the widths, which a matrix can make as many ems as it likes.
TEST(Decode, KeepsTheSizesOfAType3FontFinite) {
  TextLayer layer{.fonts = {{}}, .traits = {{.type3 = true}}};
  layer.glyphs = {{.code = 'a', .box = {10, 10, 15, 10}, .baseline = 10, .size = 1e-36F},
                  {.code = 'a', .box = {20, 10, 25, 20}, .baseline = 18, .size = 1000}};
  decode(layer);
  EXPECT_NEAR(layer.glyphs[0].size, 10, 0.1);
  EXPECT_EQ(layer.glyphs[1].size, 1000);
  EXPECT_EQ(layer.glyphs[1].box, (Box{20, 10, 25, 20}));
}

}  // namespace
}  // namespace octavo::parsing
