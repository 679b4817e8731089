#include "base/error.h"
#include "base/files.h"
#include "octavo/parse.h"

namespace octavo {

void save_images(Document& document, const fs::path& folder, const fs::path& link_folder) {
  int page = 0;
  int on_page = 0;
  for (Block& block : document.blocks) {
    if (block.image.empty() || block.places.empty()) continue;
    if (block.places.front().page > page) {
      page = block.places.front().page;
      on_page = 0;
    }
    const std::string name = concat("page-", page, "-figure-", ++on_page, ".png");
    make_folders(folder);
    File{folder / name, File::Mode::replace}.write(block.image);
    block.image_path = link_folder / name;
  }
}

}  // namespace octavo
