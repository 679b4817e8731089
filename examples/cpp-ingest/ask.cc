// Ingests some PDFs, and prints the passage that best answers a question.
#include <octavo/ingest.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    std::cerr << "usage: ask PDFS OUT QUESTION [MODEL]\n";
    return 2;
  }
  try {
    const std::filesystem::path pdfs[] = {argv[1]};
    octavo::IngestOptions options;
    if (argc == 5) options.model = argv[4];
    options.on_failure = [](const octavo::Problem& problem) {
      std::cerr << problem.source << ": " << problem.cause << '\n';
    };
    const octavo::IngestReport report = octavo::ingest(pdfs, argv[2], options);
    for (const octavo::Hit& hit : octavo::search(argv[2], argv[3], 1)) {
      std::cout << hit.chunk.source << '\n' << hit.chunk.text << '\n';
    }
    return report.failed == 0 ? 0 : 1;
  } catch (const octavo::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
