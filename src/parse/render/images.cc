#include "parse/render/images.h"

#include <yaml-cpp/binary.h>

#include "base/error.h"
#include "base/files.h"
#include "octavo/parse.h"

namespace octavo {

// yaml-cpp is linked for the vision models' settings. OpenSSL is loaded only for a download.
std::string parsing::to_base64(std::string_view bytes) {
  return YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::string parsing::png_url(std::string_view png) { return concat(png_url_start, to_base64(png)); }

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
