#include "views/stream/piece_buffers.h"

namespace parquetfs::views::stream {

Buffer PieceBuffers::take() {
  Buffer buffer;
  if (const Lock lock(mutex_); !spares_.empty()) {
    buffer = std::move(spares_.back());
    spares_.pop_back();
  }
  // Writers finish the rows that they began, so they run a little over.
  buffer.reserve(limits_.piece() + limits_.piece() / 4);
  return buffer;
}

Buffer PieceBuffers::take_as_needed() {
  if (has_large_pieces_) return take();
  Buffer buffer;
  buffer.reserve(kSmallPiece);
  return buffer;
}

void PieceBuffers::give_back(Buffer buffer) {
  const bool swollen = buffer.capacity() > 4 * limits_.piece();
  if (swollen || !limits_.budget.has_room()) return;
  buffer.clear();
  const Lock lock(mutex_);
  if (spares_.size() * limits_.piece() < 2 * limits_.threads * kUsualSegment) spares_.push_back(std::move(buffer));
}

SharedBytes PieceBuffers::seal(Buffer buffer) {
  note_piece(buffer);
  if (!has_large_pieces_ || buffer.size() < buffer.capacity() / 8) {
    Buffer snug;
    snug.append(view_of(buffer));
    if (has_large_pieces_) give_back(std::move(buffer));
    return share(std::move(snug));
  }
  const auto recycle = [home = weak_from_this()](Buffer* released) {
    const std::unique_ptr<Buffer> owned(released);
    if (const auto buffers = home.lock()) buffers->give_back(std::move(*owned));
  };
  const std::shared_ptr<const Buffer> owner(new Buffer(std::move(buffer)), recycle);
  return {view_of(*owner), owner};
}

void PieceBuffers::free_spares() {
  std::vector<Buffer> freed;
  const Lock lock(mutex_);
  freed.swap(spares_);
}

}  // namespace parquetfs::views::stream
