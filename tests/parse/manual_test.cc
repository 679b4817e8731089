// The example of docs/parse.md, word for word.
#include <gmock/gmock.h>

#include <iostream>

#include "base/scratch_folder.h"
#include "octavo/parse.h"

namespace octavo {
namespace {

TEST(Manual, AReportBecomesMarkdown) {
  const CurrentScratchFolder folder;
  std::filesystem::copy(OCTAVO_SOURCE_DIR "/examples/planets-report.pdf", "report.pdf");
  testing::internal::CaptureStdout();

  const octavo::Document document = octavo::parse("report.pdf", {.pages = "1-3"});
  std::cout << octavo::to_markdown(document);

  EXPECT_THAT(testing::internal::GetCapturedStdout(),
              testing::StartsWith("# The Eight Planets Compared"));
}

}  // namespace
}  // namespace octavo
