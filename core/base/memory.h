#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace parquetfs::inline base {

/// Bytes past the capacity of every Array, and so past anything in an Arena, that may be read and written.
/// Kernels rely on it to move whole vectors instead of handling tails.
inline constexpr size_t kPadding = 64;

/// The bytes that all Arrays hold now. Like malloc's own figures, it is the whole process's.
size_t bytes_in_arrays();

void* allocate_counted(size_t bytes);
void free_counted(void* memory, size_t bytes) noexcept;

/// A vector of plain values that leaves new elements uninitialised, is padded, and counts against the budget.
template <typename T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Array() = default;
  explicit Array(size_t size) { resize(size); }
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array&& other) noexcept {
    swap(other);
    return *this;
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { free_counted(data_, capacity_ * sizeof(T)); }

  T* data() { return data_; }
  const T* data() const { return data_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }

  void clear() { size_ = 0; }
  /// Afterwards data() is not null, even for a capacity of 0.
  void reserve(size_t capacity) {
    if (capacity > capacity_ || data_ == nullptr) grow(capacity);
  }
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }
  void assign(size_t size, T value) {
    resize(size);
    std::fill_n(data_, size, value);
  }
  /// Adds `count` uninitialised elements and returns the first.
  T* extend(size_t count) {
    resize(size_ + count);
    return data_ + size_ - count;
  }
  void push_back(T value) { *extend(1) = value; }
  void append(std::span<const T> values) { std::copy(values.begin(), values.end(), extend(values.size())); }

  void swap(Array& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  [[gnu::noinline]] void grow(size_t wanted) {
    Array larger;
    const size_t capacity = std::max(wanted, capacity_ + capacity_ / 2);
    larger.data_ = static_cast<T*>(allocate_counted(capacity * sizeof(T)));
    larger.capacity_ = capacity;
    larger.size_ = size_;
    std::copy_n(data_, size_, larger.data_);
    swap(larger);
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

using Buffer = Array<char>;

inline std::string_view view_of(const Buffer& buffer) { return {buffer.data(), buffer.size()}; }

/// Part of a Buffer, which it keeps alive.
struct SharedBytes {
  std::string_view view;
  std::shared_ptr<const Buffer> owner;

  SharedBytes slice(size_t offset, size_t size = std::string_view::npos) const {
    return {view.substr(offset, size), owner};
  }
};

SharedBytes share(Buffer buffer);

/// Padded bytes that stay where they are until clear().
class Arena {
 public:
  char* allocate(size_t size) {
    if (blocks_.empty() || size > blocks_.back().capacity() - blocks_.back().size()) add_block(size);
    return blocks_.back().extend(size);
  }
  std::string_view copy(std::string_view text) {
    char* to = allocate(text.size());
    std::copy(text.begin(), text.end(), to);
    return {to, text.size()};
  }
  /// Forgets the contents and keeps the latest block for reuse.
  void clear();

 private:
  void add_block(size_t size);

  std::vector<Buffer> blocks_;
};

}  // namespace parquetfs::inline base
