#include "ingest/chunker.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <span>
#include <utility>

#include "base/error.h"
#include "ingest/passages.h"

namespace octavo::ingestion {
namespace {

// The headings, and a repeated table header, may each take up to this share of a chunk.
constexpr double context_share = 0.25;

// A chunk emptier than this is filled from the next block, even if that would fit a chunk whole.
constexpr double sparse_share = 0.25;

// A longer run without spaces is no word, but a script that has none. An overlap may begin in it.
constexpr size_t max_word_bytes = 32;

// A stretch of a passage that is kept together if it can be.
struct Piece {
  const Passage* passage;
  std::string_view text;
  Grain grain;
  int tokens;

  size_t begin() const { return text.data() - passage->text.data(); }
  size_t end() const { return begin() + text.size(); }
};

// Neighbours from one passage become one piece, with the white space that stood between them.
std::vector<Piece> joined(std::span<const Piece> pieces) {
  std::vector<Piece> runs;
  for (const Piece& piece : pieces) {
    if (!runs.empty() && runs.back().passage == piece.passage) {
      const size_t begin = runs.back().begin();
      runs.back().text = std::string_view{piece.passage->text}.substr(begin, piece.end() - begin);
    } else {
      runs.push_back(piece);
    }
  }
  return runs;
}

void add_places(const Piece& run, Chunk& chunk) {
  const std::vector<Place>& places = run.passage->places;
  auto place = std::ranges::upper_bound(places, run.begin(), {}, &Place::begin);
  if (place != places.begin()) --place;
  for (const auto first = place; place != places.end() && place->begin < run.end(); ++place) {
    if (run.passage->is_table && place != first && chunk.boxes.back().page == place->page) {
      chunk.boxes.back().box = united(chunk.boxes.back().box, place->box);
    } else {
      chunk.boxes.push_back({place->page, place->box});
    }
    const auto later = std::ranges::lower_bound(chunk.pages, place->page);
    if (later == chunk.pages.end() || *later != place->page) chunk.pages.insert(later, place->page);
  }
}

// Packs one section's passages into chunks that each open with `prefix`.
class Packer {
 public:
  Packer(const TokenLimit& limit, std::string prefix, std::span<const Passage> passages)
      : limit_(limit),
        special_tokens_(limit.count("")),
        prefix_(std::move(prefix)),
        room_(limit.max_tokens - limit.count(prefix_)) {
    for (const Passage& passage : passages) {
      for (const std::string_view text : cut(passage.text, Grain::passage)) {
        waiting_.push_back({&passage, text, Grain::passage, tokens_of(text)});
      }
    }
  }

  bool done() const { return waiting_.empty(); }

  // Pieces are chosen by the sum of their tokens. That need not be the count of their joined text,
  // so the count decides, and pieces go back until it fits.
  CountedChunk next() {
    const std::string_view header = repeated_header();
    const std::string opening = header.empty() ? prefix_ : concat(prefix_, header, "\n");
    int room = room_ - tokens_of(header);
    const std::vector<Piece> repeated = take_overlap(std::min(limit_.overlap, room / 2));
    for (const Piece& piece : repeated) room -= piece.tokens;
    for (std::vector<Piece> taken = take(room);;) {
      previous_ = repeated;
      previous_.insert(previous_.end(), taken.begin(), taken.end());
      CountedChunk made = compose(opening, previous_);
      if (made.tokens <= limit_.max_tokens) return made;
      waiting_.push_front(taken.back());
      taken.pop_back();
      if (taken.empty()) {
        refine_front();
        taken = take(room);
      }
    }
  }

 private:
  int tokens_of(std::string_view text) const { return limit_.count(text) - special_tokens_; }

  std::string_view repeated_header() const {
    const Piece& first = waiting_.front();
    const std::string_view header{first.passage->text.data(), first.passage->header_bytes};
    const bool repeats =
        first.begin() > header.size() && tokens_of(header) <= context_share * limit_.max_tokens;
    return repeats ? header : "";
  }

  // The end of the previous chunk, in whole words or whole rows. A table that goes on repeats only
  // rows of its own, below its header.
  std::vector<Piece> take_overlap(int room) {
    const Piece& next = waiting_.front();
    const bool within_table = next.passage->is_table && next.begin() > 0;
    std::vector<Piece> taken;
    while (room > 0 && !previous_.empty()) {
      const Piece piece = previous_.back();
      previous_.pop_back();
      if (within_table &&
          (piece.passage != next.passage || piece.begin() < next.passage->header_bytes)) {
        break;
      }
      const Grain finest = piece.passage->is_table              ? Grain::line
                           : piece.text.size() > max_word_bytes ? Grain::half
                                                                : Grain::word;
      if (piece.tokens <= room) {
        room -= piece.tokens;
        taken.insert(taken.begin(), piece);
      } else if (piece.grain < finest || finest == Grain::half) {
        std::ranges::copy(parts_of(piece), std::back_inserter(previous_));
      } else {
        break;
      }
    }
    return taken;
  }

  std::vector<Piece> take(int room) {
    std::vector<Piece> taken;
    for (int used = 0; !waiting_.empty();) {
      const Piece& piece = waiting_.front();
      const bool is_block = piece.grain == Grain::passage;
      if (used + piece.tokens <= room) {
        used += piece.tokens;
        taken.push_back(piece);
        waiting_.pop_front();
      } else if (taken.empty() || (is_block && used < sparse_share * room)) {
        refine_front();
      } else {
        break;
      }
    }
    return taken;
  }

  // At the next grain.
  std::vector<Piece> parts_of(const Piece& whole) const {
    const auto grain = std::min(Grain{static_cast<int>(whole.grain) + 1}, Grain::half);
    const std::vector<std::string_view> texts = cut(whole.text, grain);
    if (texts.size() == 1 && grain == Grain::half) {
      throw Error{Code::limit_exceeded,
                  concat("a chunk of ", limit_.max_tokens, " tokens cannot hold \"", whole.text,
                         "\" beside its headings"),
                  "raise --chunk-tokens, or use a model that reads longer texts"};
    }
    std::vector<Piece> parts;
    parts.reserve(texts.size());
    for (const std::string_view text : texts) {
      parts.push_back(
          {whole.passage, text, grain, texts.size() == 1 ? whole.tokens : tokens_of(text)});
    }
    return parts;
  }

  void refine_front() {
    const std::vector<Piece> parts = parts_of(waiting_.front());
    waiting_.pop_front();
    waiting_.insert(waiting_.begin(), parts.begin(), parts.end());
  }

  CountedChunk compose(const std::string& opening, std::span<const Piece> pieces) const {
    Chunk chunk{.text = opening};
    for (const Piece& run : joined(pieces)) {
      if (chunk.text.size() > opening.size()) chunk.text += "\n\n";
      chunk.text += run.text;
      add_places(run, chunk);
    }
    const int tokens = limit_.count(chunk.text);
    return {std::move(chunk), tokens};
  }

  const TokenLimit& limit_;
  const int special_tokens_;
  const std::string prefix_;
  const int room_;
  std::deque<Piece> waiting_;
  std::vector<Piece> previous_;  // Those of the latest chunk.
};

// Follows the headings through a document and gathers each section's passages.
class Sections {
 public:
  explicit Sections(const TokenLimit& limit) : limit_(limit) {}

  void add(const Block& block) {
    Passage passage = passage_of(block);
    if (passage.text.empty()) return;
    if (block.kind != BlockKind::heading) {
      body_.push_back(std::move(passage));
      return;
    }
    // A heading straight above a deeper one needs no chunk: it opens the deeper one's.
    if (!body_.empty() || (!path_.empty() && path_.back().level >= block.level)) close_section();
    while (!path_.empty() && path_.back().level >= block.level) path_.pop_back();
    path_.push_back({block.level, std::move(passage)});
  }

  std::vector<CountedChunk> finish() && {
    close_section();
    return std::move(chunks_);
  }

 private:
  struct Heading {
    int level;
    Passage passage;
    bool in_a_chunk = false;
  };

  void close_section() {
    // The prefix has as many of the nearest headings as fit. In a section with no body, and for a
    // heading that would otherwise be in no chunk, the heading itself is body text.
    std::string prefix;
    size_t outer = path_.size();
    for (; outer > 0 && !body_.empty(); --outer) {
      std::string longer =
          concat(path_[outer - 1].passage.text, prefix.empty() ? "\n\n" : "\n", prefix);
      if (limit_.count(longer) > context_share * limit_.max_tokens) break;
      prefix = std::move(longer);
    }
    for (const Heading& heading : std::span{path_}.first(outer) | std::views::reverse) {
      if (!heading.in_a_chunk) body_.insert(body_.begin(), heading.passage);
    }

    std::vector<std::string> headings;
    for (Heading& heading : path_) {
      headings.push_back(heading.passage.text);
      heading.in_a_chunk = true;
    }
    for (Packer packer{limit_, prefix, body_}; !packer.done();) {
      chunks_.emplace_back(packer.next()).chunk.headings = headings;
    }
    body_.clear();
  }

  const TokenLimit& limit_;
  std::vector<Heading> path_;
  std::vector<Passage> body_;
  std::vector<CountedChunk> chunks_;
};

}  // namespace

std::vector<CountedChunk> chunk_document(const Document& document, const TokenLimit& limit) {
  Sections sections{limit};
  for (const Block& block : document.blocks) {
    if (!is_furniture(block.kind)) sections.add(block);
  }
  return std::move(sections).finish();
}

}  // namespace octavo::ingestion
